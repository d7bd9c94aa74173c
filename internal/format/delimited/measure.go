package delimited

import "math/bits"

// measured is a row with the places of its cells. Those hold no pointer, so storing them
// costs the garbage collector nothing.
type measured struct {
	row string
	// starts has that of each cell, and of one more that would follow the last.
	starts []uint32
	// hasQuotes means that a cell which starts with a quote is in quotes.
	hasQuotes bool
	// escaped lists the cells that hold doubled quotes.
	escaped []int
}

func (m *measured) width() int { return len(m.starts) - 1 }

// cell returns the text of one, with any doubled quotes still doubled.
func (m *measured) cell(i int) string {
	start, end := m.starts[i], m.starts[i+1]-1
	if m.hasQuotes && start < end && m.row[start] == '"' {
		start, end = start+1, end-1
	}
	return m.row[start:end]
}

// measure finds the cells of a row as programs write it. For one with a fault, a carriage
// return or spaces round a quoted cell, it returns nil. The result is valid until the next call.
//
// It works on masks of 64 bytes. Searching cell by cell would make each search wait for the
// last, and end in a branch that is hard to predict. It need not look for a line feed, since
// a row goes on past one only within quotes.
func (s *splitter) measure(row string) *measured {
	if s.padded && !s.unquoted {
		return nil
	}
	blocks, hasReturn := signsOf(s.signs, row, s.separator)
	if s.signs = blocks; hasReturn && !s.unquoted {
		return nil
	}
	blocks[len(blocks)-1].separators |= 1 << (uint(len(row)) % blockSize)
	m := &s.measured
	m.row, m.starts, m.hasQuotes, m.escaped = row, append(m.starts[:0], 0), false, m.escaped[:0]
	// What the last byte of the block before was: in quotes, the end of a cell, a closing quote.
	wasInside, wasEnd, wasClosing := uint64(0), uint64(1), uint64(0)
	for i, block := range blocks {
		ends, quotes := block.separators, block.quotes
		if !s.unquoted && quotes|wasInside|wasClosing != 0 {
			inside := oddUpTo(quotes) ^ -wasInside
			opening, closing := quotes&inside, quotes&^inside
			afterClosing := closing<<1 | wasClosing
			ends &^= inside
			if opening&^(ends<<1|wasEnd|afterClosing)|afterClosing&^(ends|opening) != 0 {
				return nil
			}
			for doubled := opening & afterClosing; doubled != 0; doubled &= doubled - 1 {
				if cell := m.width() + bits.OnesCount64(ends&(doubled^(doubled-1))); len(m.escaped) == 0 || m.escaped[len(m.escaped)-1] != cell {
					m.escaped = append(m.escaped, cell)
				}
			}
			m.hasQuotes, wasInside, wasClosing = true, inside>>63, closing>>63
		}
		wasEnd = ends >> 63
		m.addStarts(uint32(i*blockSize+1), ends)
	}
	if wasInside != 0 {
		return nil
	}
	return m
}

// addStarts adds base plus the place of each bit of ends.
func (m *measured) addStarts(base uint32, ends uint64) {
	starts := m.starts
	for ; ends != 0; ends &= ends - 1 {
		starts = append(starts, base+uint32(bits.TrailingZeros64(ends)))
	}
	m.starts = starts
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
