package format

import (
	"cmp"
	"slices"
)

// Numbered is an [Encoder] whose files may hold their own sequence number. Only the
// commit knows that, so the encoder leaves blanks for it.
type Numbered interface {
	// HasBlanks reports whether the files hold their number.
	HasBlanks() bool
	// Blanks returns those of the file that has just ended.
	Blanks() []Blank
}

// BlanksMetric is the metric in which an encode agent publishes its file's blanks, as JSON.
const BlanksMetric = "blanks"

// Numerals is a way to write a number in a given count of bytes. The names are stored.
type Numerals string

// The numerals.
const (
	ASCIIDigits  Numerals = "ascii"
	EBCDICDigits Numerals = "ebcdic"
	BCDDigits    Numerals = "bcd"
	BigEndian    Numerals = "big"
	LittleEndian Numerals = "little"
)

// MaxDigits is the most that a sequence number can be given, since it is an int64.
const MaxDigits = 18

// Blank is the place of a sequence number in a file.
type Blank struct {
	Offset   int64    `json:"offset"`
	Width    int      `json:"width"`
	Numerals Numerals `json:"numerals"`
	// Number, unless it is 0, takes the place of the sequence number: a header's count
	// of what follows it, known only at the file's end.
	Number int64 `json:"number,omitempty"`
}

// Encode returns the bytes that fill the blank. After the highest number that fits comes 1.
func (b Blank) Encode(sequence int64) []byte {
	base := map[Numerals]int64{ASCIIDigits: 10, EBCDICDigits: 10, BCDDigits: 100, BigEndian: 256, LittleEndian: 256}[b.Numerals]
	sequence = cmp.Or(b.Number, sequence)
	var highest int64
	for i := 0; i < b.Width && highest < sequence; i++ {
		highest = highest*base + base - 1
	}
	if sequence > highest {
		sequence = (sequence-1)%highest + 1
	}
	text := make([]byte, b.Width)
	for i := range text {
		text[i] = b.Numerals.digit(byte(sequence % base))
		sequence = sequence / base
	}
	if b.Numerals != LittleEndian {
		slices.Reverse(text)
	}
	return text
}

func (n Numerals) digit(value byte) byte {
	switch n {
	case ASCIIDigits:
		return '0' + value
	case EBCDICDigits:
		return 0xF0 + value
	case BCDDigits:
		return value/10<<4 | value%10
	}
	return value
}
