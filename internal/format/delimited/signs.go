package delimited

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unsafe"
)

// blockSize is how many bytes one mask describes, with a bit for each.
const blockSize = 64

// ones and highs have the lowest and the highest bit of each byte of a word.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// signs is the masks of a block.
type signs struct{ separators, quotes uint64 }

// signsOf returns those of each block of row, up to the one in which a further byte would lie.
func signsOf(room []signs, row string, separator byte) (_ []signs, hasReturn bool) {
	blocks := slices.Grow(room[:0], len(row)/blockSize+1)[:len(row)/blockSize+1]
	blocks[len(blocks)-1] = (signs{})
	if len(row) >= blockSize {
		return blocks, findSigns(blocks, row, separator)
	}
	var padded [blockSize]byte
	within := uint64(1)<<copy(padded[:], row) - 1
	hasReturn = findSigns(blocks, unsafe.String(&padded[0], blockSize), separator)
	blocks[0].separators &= within
	return blocks, hasReturn
}

// findSignsByWords takes a text of one block or more.
func findSignsByWords(into []signs, text string, separator byte) (hasReturn bool) {
	for base := 0; base < len(text); base += blockSize {
		from := min(base, len(text)-blockSize) // the last block overlaps the one before
		block, found := text[from:from+blockSize], signs{}
		for i := blockSize - 8; i >= 0; i -= 8 {
			word := binary.LittleEndian.Uint64([]byte(block[i : i+8]))
			found = signs{found.separators<<8 | equal(word, separator), found.quotes<<8 | equal(word, '"')}
		}
		into[base/blockSize] = signs{found.separators >> (base - from), found.quotes >> (base - from)}
	}
	return strings.IndexByte(text, '\r') >= 0
}

// equal returns a bit for each byte of word that is c.
func equal(word uint64, c byte) uint64 {
	word ^= ones * uint64(c)
	zeros := ^((word&^highs + (highs - ones)) | word) & highs
	return zeros * 0x0002040810204081 >> 56 // gathers the high bits
}

// nextQuote returns the position of the first quote in text from i on, or len(text).
// It tests eight bytes at a time, and on a short cell beats a call to [strings.IndexByte].
func nextQuote(text string, i int) int {
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[i:i+8])) ^ ones*'"'
		if zeros := (word - ones) &^ word & highs; zeros != 0 {
			return i + bits.TrailingZeros64(zeros)/8
		}
	}
	for i < len(text) && text[i] != '"' {
		i++
	}
	return i
}
