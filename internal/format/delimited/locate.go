package delimited

import (
	"encoding/binary"
	"math/bits"
)

// ones and highs have the lowest and the highest bit of each byte of a word.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// blockSize is how many bytes one mask describes.
const blockSize = 64

// maskFrom returns a bit for each c among up to 64 bytes of text, from base on.
func maskFrom(text string, base int, c byte) (mask uint64) {
	repeated := ones * uint64(c)
	if base+blockSize <= len(text) {
		b := text[base : base+blockSize]
		return equal(b[0:8], repeated) | equal(b[8:16], repeated)<<8 | equal(b[16:24], repeated)<<16 | equal(b[24:32], repeated)<<24 |
			equal(b[32:40], repeated)<<32 | equal(b[40:48], repeated)<<40 | equal(b[48:56], repeated)<<48 | equal(b[56:64], repeated)<<56
	}
	if len(text) < 8 {
		for i := range len(text) {
			if text[i] == c {
				mask |= 1 << i
			}
		}
		return mask
	}
	for i := base; i < len(text); i += 8 {
		from := min(i, len(text)-8) // the last word may overlap the one before
		mask |= equal(text[from:from+8], repeated) >> ((i - from) & 63) << ((i - base) & 63)
	}
	return mask
}

// equal returns a bit for each of eight bytes that is the byte which fills repeated.
func equal(eight string, repeated uint64) uint64 {
	word := binary.LittleEndian.Uint64([]byte(eight)) ^ repeated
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
