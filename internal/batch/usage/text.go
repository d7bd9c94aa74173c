package usage

import (
	"encoding/binary"
	"math/bits"

	"github.com/weir/weir/internal/record/packed"
)

// A text of this length, such as a number or an ID, mostly starts as the one before it. The limit
// keeps a page from standing for many times its size.
const minShared, maxShared = 8, 32

// appendText adds the cell of a text that follows another. It starts with a number: 0 if the two are the same,
// the length and 1 before the whole text, or -1 less what two of one length share before the rest.
func appendText(data []byte, text, last string) []byte {
	switch size := len(text); {
	case size == len(last) && size >= minShared && size <= maxShared:
		shared := sharedStart(text, last)
		if shared == size {
			return append(data, 0)
		}
		return append(binary.AppendVarint(data, -1-int64(shared)), text[shared:]...)
	case text == last:
		return append(data, 0)
	}
	return append(binary.AppendVarint(data, int64(len(text))+1), text...)
}

// sharedStart compares two texts of one length by words, of which the last may overlap the one before.
func sharedStart(a, b string) int {
	for at := 0; at < len(a); at += minShared {
		at = min(at, len(a)-minShared)
		if differing := wordOf(a[at:]) ^ wordOf(b[at:]); differing != 0 {
			return at + bits.TrailingZeros64(differing)/8
		}
	}
	return len(a)
}

func wordOf(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:minShared])) }

// ReadText reads a cell into the memory of the text before it, and reports whether it may be another.
func ReadText(in *packed.Reader, last []byte) (text []byte, isNew bool) {
	switch n := in.Int(); {
	case n > 0:
		return append(last[:0], in.Next(n-1)...), true
	case n < 0:
		rest := in.Next(int64(len(last)) + n + 1) // which fails if it claims to share too much
		copy(last[len(last)-len(rest):], rest)
		return last, true
	}
	return last, false
}
