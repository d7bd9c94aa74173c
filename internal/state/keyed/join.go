package keyed

import "io"

// Join returns chunks back to back, and fetches each only when it is reached.
func Join[ID any](chunks []ID, fetch func(ID) ([]byte, error)) io.Reader {
	return &joined[ID]{left: chunks, fetch: fetch}
}

type joined[ID any] struct {
	left  []ID
	fetch func(ID) ([]byte, error)
	data  []byte
}

func (j *joined[ID]) Read(p []byte) (int, error) {
	for len(j.data) == 0 {
		if len(j.left) == 0 {
			return 0, io.EOF
		}
		data, err := j.fetch(j.left[0])
		if err != nil {
			return 0, err
		}
		j.data = data
		j.left = j.left[1:]
	}
	n := copy(p, j.data)
	j.data = j.data[n:]
	return n, nil
}
