package delimited

import (
	"math/bits"
	"slices"
)

// measured is a row with the places of its cells. Those hold no pointer, so storing them
// costs the garbage collector nothing.
type measured struct {
	row   string
	spans []span
	// escaped lists the cells that hold doubled quotes.
	escaped []int
}

// span is where a cell's text lies: within any quotes, and with doubled quotes still doubled.
type span struct{ start, end uint32 }

func (s span) of(row string) string { return row[s.start:s.end] }

// measure finds the cells of a row as programs write it. For one with a fault, a carriage
// return or spaces round a quoted cell, it returns nil. The result is valid until the next call.
//
// It works on masks of 64 bytes. Searching cell by cell would make each search wait for the
// last, and end in a branch that is hard to predict. It need not look for a line feed, since
// a row goes on past one only within quotes.
func (s *splitter) measure(row string) *measured {
	blocks := s.resolvedSigns(row)
	if blocks == nil || s.padded && !s.unquoted {
		return nil
	}
	m, width := &s.measured, 0
	m.row, m.escaped = row, m.escaped[:0]
	for _, block := range blocks {
		if doubled := block.quotes &^ block.separators; doubled != 0 {
			m.noteEscaped(width, block.separators, doubled)
		}
		width += bits.OnesCount64(block.separators)
	}
	m.spans = slices.Grow(m.spans[:0], width)[:width]
	fillSpans(m.spans, blocks)
	return m
}

// resolvedSigns returns those of a row, whose end counts as a separator, or nil where measure does.
func (s *splitter) resolvedSigns(row string) []signs {
	blocks, hasReturn := signsOf(s.signs, row, s.separator)
	s.signs = blocks
	blocks[len(blocks)-1].separators |= 1 << (uint(len(row)) % blockSize)
	if s.unquoted {
		for i := range blocks {
			blocks[i].quotes = 0
		}
	} else if hasReturn || !resolveQuotes(blocks) {
		return nil
	}
	return blocks
}

// resolveQuotes leaves only the separators that end cells, and moves each closing quote's bit
// to the byte after it. It reports whether all quotes stand where they may.
func resolveQuotes(blocks []signs) (sound bool) {
	// What the last byte of the block before was: in quotes, the end of a cell, a closing quote.
	wasInside := uint64(0)
	wasEnd := uint64(1)
	wasClosing := uint64(0)
	for i := range blocks {
		ends, quotes := blocks[i].separators, blocks[i].quotes
		if quotes|wasInside|wasClosing != 0 {
			inside := oddUpTo(quotes) ^ -wasInside
			opening, closing := quotes&inside, quotes&^inside
			afterClosing := closing<<1 | wasClosing
			ends &^= inside
			if opening&^(ends<<1|wasEnd|afterClosing)|afterClosing&^(ends|opening) != 0 {
				return false
			}
			blocks[i] = signs{ends, afterClosing}
			wasInside = inside >> 63
			wasClosing = closing >> 63
		}
		wasEnd = ends >> 63
	}
	return wasInside == 0
}

// noteEscaped takes a block before which so many cells have ended.
func (m *measured) noteEscaped(before int, ends, doubled uint64) {
	for ; doubled != 0; doubled &= doubled - 1 {
		if cell := before + bits.OnesCount64(ends&(doubled^(doubled-1))); len(m.escaped) == 0 || m.escaped[len(m.escaped)-1] != cell {
			m.escaped = append(m.escaped, cell)
		}
	}
}

// fillSpans takes blocks whose quotes are resolved. Inlined, its loop would run out of registers.
//
//go:noinline
func fillSpans(spans []span, blocks []signs) {
	cell := 0
	base := uint32(0)
	start := uint32(0)
	for _, block := range blocks {
		for ends := block.separators; ends != 0; {
			end := base + uint32(bits.TrailingZeros64(ends))
			rest := ends & (ends - 1)
			quotes := uint32(0)
			if block.quotes&(ends^rest) != 0 {
				quotes = 1
			}
			spans[cell] = span{start + quotes, end - quotes}
			cell = cell + 1
			start = end + 1
			ends = rest
		}
		base += blockSize
	}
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
