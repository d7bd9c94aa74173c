package engine

import (
	"github.com/weir/weir/pkg/udr"
)

type origin struct {
	source string
	offset int64
}

// siblings numbers the records of each origin that reach an agent. They come in a row, but
// after a join only in the same block.
type siblings struct {
	last origin
	nth  int
	// seen counts those of the block, after a join.
	seen map[origin]int
}

func newSiblings(joined bool) (s siblings) {
	if joined {
		s.seen = map[origin]int{}
	}
	return s
}

func (s *siblings) next(o *udr.Origin) int {
	switch from := (origin{o.Source, o.Offset}); {
	case s.seen != nil:
		s.nth = s.seen[from]
		s.seen[from]++
	case from == s.last:
		s.nth++
	default:
		s.last, s.nth = from, 0
	}
	return s.nth
}
