package packed

import "bytes"

// CommonPrefix returns how many bytes two values start with alike, which then need to be written only once.
func CommonPrefix(a, b []byte) int {
	size := min(len(a), len(b))
	if bytes.Equal(a[:size], b[:size]) {
		return size
	}
	const stride = 16
	same := 0
	for same+stride <= size && [stride]byte(a[same:]) == [stride]byte(b[same:]) {
		same += stride
	}
	for a[same] == b[same] {
		same++
	}
	return same
}
