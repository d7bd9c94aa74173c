package engine

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/udr"
)

// A rank is the place, in the batch's input, of the record that another comes from. A join takes
// its records by rank, so that their order is the same whatever the size of a block.

func (l *lane) nextRank() int {
	l.lastRank++
	return l.lastRank
}

// put adds a record to the inbox of an agent.
func (l *lane) put(agent int, r *udr.Record, rank int) {
	in := &l.inboxes[agent]
	if in.columns.Rows != nil {
		in.unpack()
	}
	in.records = append(in.records, r)
	if l.ranked {
		in.ranks = append(in.ranks, rank)
	}
}

// inputFor returns a record that the step routes, as the next agent takes it.
func (s *step) inputFor(next *plan.Node, r *udr.Record) *udr.Record {
	if next.Left == nil {
		return r
	}
	side := 1
	if next.Left == s.node {
		side = 0
	}
	wrapped := s.New(next.Input)
	wrapped.Put(side, udr.RecordValue(r))
	wrapped.Origin = r.Origin
	wrapped.Seal()
	return wrapped
}

// sortByRank keeps the records of one rank in the order in which they came.
func (in *inbox) sortByRank() {
	if slices.IsSorted(in.ranks) {
		return
	}
	type ranked struct {
		record *udr.Record
		rank   int
	}
	all := make([]ranked, len(in.records))
	for i, r := range in.records {
		all[i] = ranked{r, in.ranks[i]}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	for i, r := range all {
		in.records[i], in.ranks[i] = r.record, r.rank
	}
}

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
