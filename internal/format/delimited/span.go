package delimited

import (
	"math/bits"
	"slices"
)

// span is where the text of a cell lies in its row. It holds no pointer, so storing one
// costs the garbage collector nothing.
type span struct{ start, end uint32 }

// measure finds the cells of a row as programs write it, and lists in s.escaped those that
// hold doubled quotes. For a row with a fault, a carriage return or spaces round a quoted
// cell, it returns nil. The spans are valid until the next call.
//
// It works on masks of 64 bytes. Searching cell by cell would make each search wait for the
// last, and end in a branch that is hard to predict. It need not look for a line feed, since
// a row goes on past one only within quotes.
func (s *splitter) measure(row string) []span {
	if s.padded && !s.unquoted {
		return nil
	}
	spans, n, start := s.spans[:cap(s.spans)], 0, uint32(0)
	s.escaped = s.escaped[:0]
	// What the last byte of the block before was: in quotes, the end of a cell, a closing quote.
	wasInside, wasEnd, wasClosing := uint64(0), uint64(1), uint64(0)
	for base := 0; base <= len(row); base += blockSize {
		ends, quotes, returns := signsAt(row, base, s.separator)
		ends |= 1 << uint(len(row)-base)
		var afterClosing uint64
		if !s.unquoted && quotes|returns|wasInside|wasClosing != 0 {
			inside := oddUpTo(quotes) ^ -wasInside
			opening, closing := quotes&inside, quotes&^inside
			ends, afterClosing = ends&^inside, closing<<1|wasClosing
			if returns|opening&^(ends<<1|wasEnd|afterClosing)|afterClosing&^(ends|opening) != 0 {
				return nil
			}
			for doubled := opening & afterClosing; doubled != 0; doubled &= doubled - 1 {
				s.escaped = append(s.escaped, n+bits.OnesCount64(ends&(doubled^(doubled-1))))
			}
			wasInside, wasClosing = inside>>63, closing>>63
		}
		wasEnd = ends >> 63
		if len(spans) < n+blockSize {
			s.spans = slices.Grow(spans[:n], blockSize)
			spans = s.spans[:cap(s.spans)]
		}
		n, start = n+bits.OnesCount64(ends), cutBlock((*[blockSize]span)(spans[n:]), start, uint32(base), ends, afterClosing)
	}
	if wasInside != 0 {
		return nil
	}
	s.escaped = slices.Compact(s.escaped)
	return spans[:n]
}

// cutBlock makes a span for each of ends, less its quotes if it is among quoted, and returns the start of the next.
func cutBlock(spans *[blockSize]span, start, base uint32, ends, quoted uint64) uint32 {
	for i := 0; ends != 0; i, ends = i+1, ends&(ends-1) {
		at := uint32(bits.TrailingZeros64(ends))
		quote := uint32(quoted >> (at % blockSize) & 1)
		spans[i%blockSize], start = span{start + quote, base + at - quote}, base+at+1
	}
	return start
}

// oddUpTo sets each bit at and below which mask has an odd number.
func oddUpTo(mask uint64) uint64 {
	mask ^= mask << 1
	mask ^= mask << 2
	mask ^= mask << 4
	mask ^= mask << 8
	mask ^= mask << 16
	return mask ^ mask<<32
}
