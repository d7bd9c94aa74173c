package allowance

import (
	"slices"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// reverseAll applies the reversals among some moves, and those revisions whose records are in a retired
// window. It returns the records that arrive, and the reversals that have found none.
func (s *sitting) reverseAll(moves []*move) (arrivals, later []*move, _ error) {
	if !slices.ContainsFunc(moves, (*move).looksBack) {
		return moves, nil, nil
	}
	isRecut := slices.ContainsFunc(s.retired, func(w *window) bool { return w.records > 0 })
	var back []*move
	for _, m := range moves {
		if !m.looksBack() {
			arrivals = append(arrivals, m)
		} else if m.kind == reversal || isRecut {
			back = append(back, m)
		}
	}
	slices.SortStableFunc(back, func(a, b *move) int { return a.at.Compare(b.at) })
	err := s.unpage(func(p page) bool {
		i, _ := slices.BinarySearchFunc(back, p.runs[0].at, func(m *move, at time.Time) int { return m.at.Compare(at) })
		return i < len(back) && p.covers(back[i].at)
	})
	if err != nil || len(back) == 0 {
		return arrivals, nil, err
	}
	// The entries that the replacements add come after these.
	known := newFinder(s.entries)
	for _, m := range back {
		i, found := known.find(m)
		switch {
		case m.kind == revision && (!found || s.entries[i].retired == 0):
			continue
		case m.kind == revision:
			m.next = &move{kind: replacement, usage: m.usage, origin: m.origin, record: m.record}
		case !found:
			later = append(later, m)
			continue
		}
		known.taken[i] = true
		if !s.reverse(m, s.entries[i]) && m.next != nil {
			arrivals = append(arrivals, m.next)
		}
	}
	s.entries = append(known.rest(), s.entries[len(known.entries):]...)
	slices.SortStableFunc(s.entries, byTime)
	return arrivals, later, nil
}

// looksBack reports whether a move is about a record that the account has had.
func (m *move) looksBack() bool { return m.kind == reversal || m.kind == revision }

// reverse takes back all that a record has been given. If its replacement has the same
// time, use and window, that is given the same, and reverse reports so.
func (s *sitting) reverse(m *move, found entry) (replaced bool) {
	w := s.windowOf(found)
	isModel := !w.isModelGone && w.model.equals(found.usage) && w.model.mark == found.mark
	given := found.included
	if isModel {
		given = given.Add(w.shifted)
	}
	back := &move{kind: reversal, usage: usage{m.at, m.use.Neg()}, origin: m.origin, record: m.record, share: given.Neg()}
	s.ready = append(s.ready, output{move: back, start: w.Start, used: w.used})
	w.used = w.used.Sub(m.use)
	w.included = w.included.Sub(given)
	w.isModelGone = w.isModelGone || isModel
	if m.next != nil && m.next.equals(m.usage) && found.retired == 0 {
		m.next.share = given
		s.count(w, m.next, found.included)
		return true
	}
	w.records--
	if isModel {
		w.shifted = udr.Decimal{}
	}
	return false
}

func (c *account) windowOf(e entry) *window {
	if e.retired > 0 {
		return c.retired[e.retired-1]
	}
	i, _ := c.find(e.at)
	return c.windows[i]
}

// finder finds the entries of records.
type finder struct {
	entries []entry
	taken   []bool
	// byMark and byUsage hold the positions of those that are alike. The retired ones come first.
	byMark, byUsage map[likeness][]int
}

type likeness struct {
	at   time.Time
	use  string
	mark uint16
}

func newFinder(entries []entry) finder {
	f := finder{entries, make([]bool, len(entries)), map[likeness][]int{}, map[likeness][]int{}}
	for _, retired := range []bool{true, false} {
		for i, e := range entries {
			if (e.retired > 0) != retired {
				continue
			}
			like := likeness{at: e.at, use: e.use.String()}
			f.byUsage[like] = append(f.byUsage[like], i)
			like.mark = e.mark
			f.byMark[like] = append(f.byMark[like], i)
		}
	}
	return f
}

// find goes by the time and the use alone if it must, since a mark changes with the record's type.
func (f finder) find(m *move) (position int, found bool) {
	like := likeness{m.at, m.use.String(), m.record.mark()}
	if position, found = f.first(f.byMark, like); found {
		return position, true
	}
	like.mark = 0
	return f.first(f.byUsage, like)
}

func (f finder) first(among map[likeness][]int, like likeness) (position int, found bool) {
	for len(among[like]) > 0 && f.taken[among[like][0]] {
		among[like] = among[like][1:]
	}
	if len(among[like]) == 0 {
		return 0, false
	}
	return among[like][0], true
}

func (f finder) rest() (entries []entry) {
	for i, e := range f.entries {
		if !f.taken[i] {
			entries = append(entries, e)
		}
	}
	return entries
}

// retireOutdated sets aside the windows that the key's cycle no longer has. Each of their records
// moves to its new window when a correction reaches it.
func (s *sitting) retireOutdated() error {
	for _, w := range slices.Clone(s.windows) {
		if w.Start.Before(s.forgotten) {
			continue
		}
		span, err := s.spanAt(s.batch, s.keyFields, w.Start)
		if err != nil {
			return err
		}
		isFirst := w.Start.Equal(s.forgotten) // which cannot reach back
		if span.End.Equal(w.End) && (isFirst || span.Start.Equal(w.Start)) {
			continue
		}
		if err := s.unpage(func(page) bool { return true }); err != nil {
			return err
		}
		s.windows = slices.DeleteFunc(s.windows, func(other *window) bool { return other == w })
		s.retired = append(s.retired, w)
		for i, e := range s.entries {
			if e.retired == 0 && w.Holds(e.at) {
				s.entries[i].retired = len(s.retired)
			}
		}
	}
	return nil
}
