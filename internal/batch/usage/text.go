package usage

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/record/packed"
)

const (
	wordSize = 8
	// maxShared keeps a page from standing for many times its size.
	maxShared = 32
	// cellRoom holds any cell of [putShort], and what its last word spills.
	cellRoom = 2 + 3*wordSize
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
	// A word of digits, less zeros, has no high halves.
	zeros, highHalves uint64 = firstDigit * 0x0101010101010101, 0xf0f0f0f0f0f0f0f0
)

// appendTexts adds the cells of some texts that follow another.
func appendTexts(data []byte, texts []string, rows column.Rows, last string) []byte {
	for len(rows) > 0 {
		data = slices.Grow(data, len(rows)*cellRoom)
		size, done := putShort(data[len(data):cap(data)], texts, rows, last)
		data = data[:len(data)+size]
		if done > 0 {
			last = texts[rows[done-1]]
		}
		for rows = rows[done:]; len(rows) > 0 && !isShort(texts[rows[0]]); rows = rows[1:] {
			data = appendOther(data, texts[rows[0]], last)
			last = texts[rows[0]]
		}
	}
	return data
}

// isShort reports whether a text has one to three words, as a number or an ID does.
func isShort(text string) bool { return uint(len(text)-wordSize) <= 2*wordSize }

func appendOther(data []byte, text, last string) []byte {
	if text == last {
		return append(data, same)
	}
	return append(binary.AppendVarint(data, int64(whole+len(text))), text...)
}

// putShort writes the cells of the first rows, as far as they are short. It is most of what keeping
// the usage costs, so it works on whole words, and all that it calls is inlined.
func putShort(room []byte, texts []string, rows column.Rows, last string) (size, done int) {
	for i, row := range rows {
		text := texts[row]
		if !isShort(text) {
			return size, i
		}
		cell := (*[cellRoom]byte)(room[size:])
		// The three words overlap, unless the text has as many.
		end := len(text) - wordSize
		final, shared, head := wordAt(text, end), 0, whole+len(text)
		if len(text) == len(last) {
			differing := wordAt(text, 0) ^ wordAt(last, 0)
			if differing == 0 {
				shared, differing = end>>1, wordAt(text, end>>1)^wordAt(last, end>>1)
			}
			if differing == 0 {
				shared, differing = end, final^wordAt(last, end)
			}
			if differing == 0 {
				cell[0] = same
				size++
				continue
			}
			shared += bits.TrailingZeros64(differing) >> 3
			head = rest - shared
		}
		last = text
		count := len(text) - shared
		// This moves the final word down, past the bytes that are shared or are in the word before.
		shift := uint(-count) % wordSize * 8
		first, second := final>>shift-zeros>>shift, uint64(0)
		if count > wordSize {
			first, second = wordAt(text, shared)-zeros, first
		}
		switch {
		case count > maxDigits || (first|second)&highHalves != 0:
			cell[0] = varintByte(head)
			before := uint(count-1) / wordSize % 3 * wordSize
			binary.LittleEndian.PutUint64(cell[1:], wordAt(text, min(shared, end)))
			binary.LittleEndian.PutUint64(cell[1+wordSize:], wordAt(text, min(shared+wordSize, end)))
			binary.LittleEndian.PutUint64(cell[1+before:], final>>shift)
			size += 1 + count
		case head >= whole:
			cell[0], cell[1] = varintByte(wholeInDigits-count), 1 // the only head of two bytes
			binary.LittleEndian.PutUint64(cell[2:], lowHalves(first)|lowHalves(second)<<32)
			size += 2 + (count+1)>>1
		case count <= wordSize:
			cell[0] = varintByte(restInDigits - shared)
			binary.LittleEndian.PutUint32(cell[1:], uint32(lowHalves(first)))
			size += 1 + (count+1)>>1
		default:
			cell[0] = varintByte(restInDigits - shared)
			binary.LittleEndian.PutUint64(cell[1:], lowHalves(first)|lowHalves(second)<<32)
			size += 1 + (count+1)>>1
		}
	}
	return size, len(rows)
}

// varintByte returns the first byte of the varint of a number from -128 to 127.
func varintByte(n int) byte { return byte(n<<1 ^ n>>63) }

// wordAt does not check that the word lies within the text.
func wordAt(text string, at int) uint64 {
	return binary.LittleEndian.Uint64((*[wordSize]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), at))[:])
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
