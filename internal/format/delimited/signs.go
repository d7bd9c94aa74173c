package delimited

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// blockSize is how many bytes one mask describes, with a bit for each.
const blockSize = 64

// ones and highs have the lowest and the highest bit of each byte of a word.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// signsAt returns masks of the separators, quotes and carriage returns among up to 64 bytes of text, from base on.
func signsAt(text string, base int, separator byte) (separators, quotes, returns uint64) {
	if len(text) < blockSize {
		var padded [blockSize]byte
		within := uint64(1)<<copy(padded[:], text[base:]) - 1
		separators, quotes, returns = signs(&padded, separator)
		return separators & within, quotes, returns
	}
	from := min(base, len(text)-blockSize) // the last block overlaps the one before
	separators, quotes, returns = signs((*[blockSize]byte)(unsafe.Pointer(unsafe.StringData(text[from:]))), separator)
	overlap := uint(base - from)
	return separators >> overlap, quotes >> overlap, returns >> overlap
}

// signsByWords is signs for any processor.
func signsByWords(block *[blockSize]byte, separator byte) (separators, quotes, returns uint64) {
	for i := blockSize - 8; i >= 0; i -= 8 {
		word := binary.LittleEndian.Uint64(block[i:])
		separators, quotes, returns = separators<<8|equal(word, separator), quotes<<8|equal(word, '"'), returns<<8|equal(word, '\r')
	}
	return separators, quotes, returns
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
