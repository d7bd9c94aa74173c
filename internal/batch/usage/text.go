package usage

import (
	"encoding/binary"
	"math/bits"

	"github.com/weir/weir/internal/record/packed"
)

const (
	wordSize = 8
	// A text of this length, such as a number or an ID, mostly starts as the one before it. The limit
	// keeps a page from standing for many times its size.
	minShared, maxShared = wordSize, 32
)

// A text's cell starts with a number.
const (
	// same is all of it, if the text is the one before.
	same = 0
	// whole and the text's length come before the text.
	whole = 1
	// rest, less the bytes that it shares with one of its length, comes before the others.
	rest = -1
	// restInDigits is rest for others that are digits.
	restInDigits = rest - maxShared
	// wholeInDigits, less the text's length, comes before its digits.
	wholeInDigits = restInDigits - maxShared
)

// Digits here are the sixteen signs from * to 9, of which numbers, dates and addresses are made. Two share a byte.
const (
	firstDigit = '*'
	maxDigits  = 2 * wordSize
)

// appendText adds the cell of a text that follows another.
func appendText(data []byte, text, last string) []byte {
	size := len(text)
	if size < minShared || size > maxShared {
		if text == last {
			return append(data, same)
		}
		return append(binary.AppendVarint(data, int64(whole+size)), text...)
	}
	shared, plain, inDigits := 0, whole+size, wholeInDigits-size
	if size == len(last) {
		shared = sharedStart(text, last)
		plain, inDigits = rest-shared, restInDigits-shared
	}
	if shared == size {
		return append(data, same)
	}
	digits, areDigits := packDigits(text, shared)
	if !areDigits {
		return append(binary.AppendVarint(data, int64(plain)), text[shared:]...)
	}
	data = binary.AppendVarint(data, int64(inDigits))
	return binary.LittleEndian.AppendUint64(data, digits)[:len(data)+(size-shared+1)/2]
}

// sharedStart compares two texts of one length by words, of which the last may overlap the one before.
func sharedStart(a, b string) int {
	for at := 0; at < len(a); at += wordSize {
		at = min(at, len(a)-wordSize)
		if differing := wordOf(a[at:]) ^ wordOf(b[at:]); differing != 0 {
			return at + bits.TrailingZeros64(differing)/8
		}
	}
	return len(a)
}

func wordOf(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:wordSize])) }

// packDigits packs a text of at least a word from some byte on, with its first digit lowest.
func packDigits(text string, from int) (digits uint64, areDigits bool) {
	const zeros, highHalves = firstDigit * 0x0101010101010101, 0xf0f0f0f0f0f0f0f0
	count := len(text) - from
	// The last word is moved down, past the bytes that are left out or are in the first.
	shift := uint(-count) % wordSize * 8
	first, second := wordOf(text[len(text)-wordSize:])>>shift-uint64(zeros)>>shift, uint64(0)
	if count > wordSize {
		first, second = wordOf(text[from:])-zeros, first
	}
	return lowHalves(first) | lowHalves(second)<<32, count <= maxDigits && (first|second)&highHalves == 0
}

// lowHalves joins those of eight bytes that have no other.
func lowHalves(word uint64) uint64 {
	word = (word | word>>4) & 0x00ff00ff00ff00ff
	word = (word | word>>8) & 0x0000ffff0000ffff
	return (word | word>>16) & 0xffffffff
}

// ReadText reads a cell into the memory of the text before it, and reports whether it may be another.
func ReadText(in *packed.Reader, last []byte) (text []byte, isNew bool) {
	switch n := in.Int(); {
	case n == same:
		return last, false
	case n >= whole:
		return append(last[:0], in.Next(n-whole)...), true
	case n > restInDigits:
		others := in.Next(int64(len(last)) - (rest - n)) // which fails if it claims to share too much
		return append(last[:len(last)-len(others)], others...), true
	case n > wholeInDigits:
		count := int64(len(last)) - (restInDigits - n)
		return appendDigits(last[:min(restInDigits-n, int64(len(last)))], in, count), true
	default:
		return appendDigits(last[:0], in, wholeInDigits-n), true
	}
}

func appendDigits(text []byte, in *packed.Reader, count int64) []byte {
	size := (count + 1) / 2
	if count < 1 || count > maxDigits {
		size = -1 // which fails
	}
	end := len(text) + int(count)
	for _, pair := range in.Next(size) {
		text = append(text, firstDigit+pair&0x0f, firstDigit+pair>>4)
		text = text[:min(len(text), end)]
	}
	return text
}
