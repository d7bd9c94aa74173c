package trail

import "encoding/binary"

// Filter is a Bloom filter in which all the bits of a key lie in one word.
type Filter []byte

// With keysPerWord, at most about one page in forty is read for a key that it lacks.
const keysPerWord = 6

func newFilter(keys []uint64) Filter {
	f := make(Filter, 8*((len(keys)+keysPerWord-1)/keysPerWord))
	for _, key := range keys {
		word, bits := f.placeOf(key)
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|bits)
	}
	return f
}

func (f Filter) placeOf(key uint64) (word []byte, bits uint64) {
	at := (key >> 32) * uint64(len(f)/8) >> 32
	return f[8*at:], 1<<(key&63) | 1<<(key>>6&63) | 1<<(key>>12&63) | 1<<(key>>18&63) | 1<<(key>>24&63)
}

// MayHold is true of every key on the filter's page, and of few others.
func (f Filter) MayHold(key uint64) bool {
	if len(f) < 8 {
		return false
	}
	word, bits := f.placeOf(key)
	return binary.LittleEndian.Uint64(word)&bits == bits
}
