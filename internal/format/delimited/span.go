package delimited

import (
	"math/bits"
	"slices"
	"strings"
)

// span is where the text of a cell lies in its row. It holds no pointer, so storing one
// costs the garbage collector nothing.
type span struct {
	start, end uint32
	// escaped means that the text holds doubled quotes.
	escaped bool
}

// measure finds the cells of a row as programs write it. For one with a fault, or with
// spaces round a quoted cell, it returns nil. The spans are valid until the next call.
func (s *splitter) measure(row string) []span {
	switch {
	case s.unquoted || !s.padded && isBare(row):
		return s.measureBare(row)
	case s.padded:
		return nil
	}
	spans, separator := s.spans[:0], s.separator
	for start := 0; ; start++ {
		end := start
		if start < len(row) && row[start] == '"' {
			cell := span{start: uint32(start + 1)}
			for end = nextQuote(row, start+1); end+1 < len(row) && row[end+1] == '"'; end = nextQuote(row, end+2) {
				cell.escaped = true
			}
			cell.end, end = uint32(end), end+1
			spans = append(spans, cell)
		} else {
			for end < len(row) && row[end] != separator && (row[end] > '"' || !isSpecial(row[end])) {
				end++
			}
			spans = append(spans, span{start: uint32(start), end: uint32(end)})
		}
		if start = end; end < len(row) && row[end] == separator {
			continue
		}
		if s.spans = spans; end != len(row) {
			return nil
		}
		return spans
	}
}

func isSpecial(c byte) bool { return c == '"' || c == '\r' || c == '\n' }

// isBare need not look for a line feed, since only a quote can make a row span lines.
func isBare(row string) bool {
	return !strings.HasPrefix(row, `"`) && strings.IndexByte(row, '"') < 0 && strings.IndexByte(row, '\r') < 0
}

// measureBare cuts a row at every separator. Searching cell by cell would make each search
// wait for the last, and end in a branch that is hard to predict.
func (s *splitter) measureBare(row string) []span {
	spans, n, start := s.spans[:cap(s.spans)], 0, uint32(0)
	for base := 0; base <= len(row); base += blockSize {
		if len(spans) <= n+blockSize {
			s.spans = slices.Grow(spans[:n], blockSize+1)
			spans = s.spans[:cap(s.spans)]
		}
		for mask := maskFrom(row, base, s.separator); mask != 0; mask &= mask - 1 {
			end := uint32(base + bits.TrailingZeros64(mask))
			spans[n], start = span{start: start, end: end}, end+1
			n++
		}
	}
	spans[n] = span{start: start, end: uint32(len(row))}
	return spans[:n+1]
}

// textAt returns the text of a cell, which is valid for good.
func (s *splitter) textAt(row string, cell span) string {
	row = row[cell.start:cell.end]
	if cell.escaped {
		return s.unescape(row)
	}
	return row
}
