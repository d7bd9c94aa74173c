package allowance

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// sitting is one flush's work on one account.
type sitting struct {
	*allowance
	*account
	batch agent.Batch
	name  string
	// keyFields holds the values of the account's key.
	keyFields []udr.Value
}

// spare is the memory that one sitting leaves to the next.
type spare struct {
	partials [][]byte
	moves    []move
	chosen   []*move
	entries  []entry
}

// change is what a sitting knows of a window beside what has left.
type change struct {
	// target is what it includes when all use is taken in order of time.
	target udr.Decimal
	// arrivals holds its records that have yet to leave, in order of time.
	arrivals []*move
	// touched means that it may need further windows before it, and may have reached a threshold.
	touched bool
	// isModelGone means that its model has been reversed.
	isModelGone bool
}

// apply makes ready all that is to leave, or else returns why the account cannot be worked out.
func (s *sitting) apply(partials [][]byte) error {
	all := slices.Grow(s.spare.moves[:0], len(partials))[:len(partials)]
	moves := s.spare.chosen[:0]
	for i, partial := range partials {
		err := s.readMove(&all[i], partial)
		for m := &all[i]; err == nil && m != nil; m = m.next {
			m.record, err = s.refit(m.record, codec.Convert)
		}
		if err != nil {
			return err
		}
		moves = append(moves, &all[i])
	}
	s.spare.moves, s.spare.chosen = all, moves
	if err := s.readKey(moves); err != nil || s.keyFields == nil {
		return err
	}
	s.forget(s.common.forgettable)
	if err := s.renewTerms(moves); err != nil {
		return err
	}
	// A reversal may be of a record that arrives in this very flush, so it waits for a further round.
	for round := 0; round == 0 || len(moves) > 0; round++ {
		later, err := s.settle(moves)
		if err != nil {
			return err
		}
		if round > 0 && len(later) == len(moves) {
			return errors.New("a record has been reversed that it has never counted")
		}
		moves = later
	}
	return nil
}

// readKey leaves keyFields nil if there is no account, and no record to open one.
func (s *sitting) readKey(moves []*move) error {
	key := s.batch.New(s.keyType)
	switch {
	case len(s.account.key) > 0:
		if err := codec.Fill(key, s.keyType, s.account.key); err != nil {
			return err
		}
	case len(moves) == 0:
		return nil
	default:
		r, err := s.restore(s.batch, moves[0].record)
		if err != nil {
			return err
		}
		for i := range s.Keys {
			key.Put(i, s.Keys[i].Get(r))
		}
		s.account.key = codec.AppendValues(nil, key)
	}
	for i := range s.Keys {
		s.keyFields = append(s.keyFields, key.At(i))
	}
	return nil
}

// settle applies moves, and returns the reversals of records that the account did not have.
func (s *sitting) settle(moves []*move) (later []*move, _ error) {
	first := s.first()
	arrivals, later, err := s.reverseAll(moves)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(arrivals, func(a, b *move) int {
		if order := a.at.Compare(b.at); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.origin.Source, b.origin.Source), cmp.Compare(a.origin.Offset, b.origin.Offset), bytes.Compare(a.record.values, b.record.values))
	})
	for ; len(arrivals) > 0 && arrivals[0].at.Before(s.forgotten); arrivals = arrivals[1:] {
		if err := s.passUncounted(arrivals[0]); err != nil {
			return nil, err
		}
	}
	for rest := arrivals; len(rest) > 0; {
		w, err := s.windowAt(rest[0].at, false)
		if err != nil {
			return nil, err
		}
		own := sort.Search(len(rest), func(i int) bool { return !rest[i].at.Before(w.End) })
		w.arrivals, rest = rest[:own], rest[own:]
		w.records += int64(own)
		w.touched = true
	}
	if err := s.addRolledOver(s.first().Before(first)); err != nil {
		return nil, err
	}
	if err := s.allocate(arrivals); err != nil {
		return nil, err
	}
	for _, w := range s.retired {
		if w.records > 0 { // which keep what they have
			w.target = w.included
		}
	}
	for _, windows := range [][]*window{s.retired, s.windows} {
		for _, w := range windows {
			if err := s.deliver(w); err != nil {
				return nil, err
			}
		}
	}
	if !slices.IsSortedFunc(s.entries, byTime) {
		slices.SortStableFunc(s.entries, byTime)
	}
	return later, nil
}

// passUncounted lets a record of a forgotten window leave as excess.
func (s *sitting) passUncounted(m *move) error {
	span, err := s.spanAt(s.batch, s.keyFields, m.at)
	s.ready = append(s.ready, output{move: m, start: span.Start})
	return err
}

// allocate sets the target of each window, and the share that each arrival has in order of time.
func (s *sitting) allocate(arrivals []*move) error {
	if len(s.pages) > 0 {
		cuts := s.cuts()
		err := s.unpage(func(p page) bool {
			return slices.ContainsFunc(p.runs, func(r run) bool { return isCut(cuts, r.at, r.until) })
		})
		if err != nil {
			return err
		}
	}
	credits, windows := s.newPool(), s.windows
	take := func(u run) udr.Decimal {
		share := credits.take(u.usage)
		if u.isRetired {
			return share
		}
		for !u.at.Before(windows[0].End) {
			windows = windows[1:]
		}
		windows[0].target = windows[0].target.Add(share)
		return share
	}
	history := s.history()
	for _, m := range arrivals {
		for ; len(history) > 0 && !history[0].at.After(m.at); history = history[1:] {
			take(history[0])
		}
		m.share = take(run{usage: m.usage})
	}
	for _, u := range history {
		take(u)
	}
	return nil
}

// deliver lets a window's arrivals leave, and an adjustment if that is needed to meet its target.
func (s *sitting) deliver(w *window) error {
	shift := w.target.Sub(w.included)
	for _, m := range w.arrivals {
		shift = shift.Sub(m.share)
	}
	// What a record that has left was given stays its own, so a late one gets only what is still there.
	for i := len(w.arrivals) - 1; i >= 0 && shift.IsNeg(); i-- {
		m := w.arrivals[i]
		least := udecimal.Min(m.use, udr.Decimal{})
		given := udecimal.Min(m.share.Sub(least), shift.Neg())
		m.share = m.share.Sub(given)
		shift = shift.Add(given)
	}
	for _, m := range w.arrivals {
		s.count(w, m, m.share)
	}
	if !shift.IsZero() {
		if err := s.adjust(w, shift); err != nil {
			return err
		}
	}
	if w.touched {
		s.tellThresholds(w, nil)
	}
	w.change = change{}
	_, err := s.quantity(w.used)
	return err
}

// count lets a record leave, and enters it in the journal with a part of its share. The rest is its window's shifted.
func (s *sitting) count(w *window, m *move, entered udr.Decimal) {
	s.ready = append(s.ready, output{move: m, start: w.Start, used: w.used})
	own := modelOf(m)
	s.entries = append(s.entries, entry{usage: m.usage, included: entered, mark: own.mark})
	w.used = w.used.Add(m.use)
	w.included = w.included.Add(m.share)
	if len(w.model.values) == 0 || w.isModelGone || w.shifted.IsZero() && !m.at.Before(w.model.at) {
		w.model = own
		w.isModelGone = false
	}
	s.tellThresholds(w, m)
}

// adjust lets a record leave that has no use, but changes how much of a window's is included.
func (s *sitting) adjust(w *window, included udr.Decimal) (err error) {
	if w.model.stored, err = s.refit(w.model.stored, convertLoosely); err != nil {
		return err
	}
	m := &move{kind: adjustment, usage: usage{at: w.model.at}, record: w.model.stored, share: included}
	s.ready = append(s.ready, output{move: m, start: w.Start, used: w.used})
	w.included = w.included.Add(included)
	w.shifted = w.shifted.Add(included)
	return nil
}

// tellThresholds lets a record leave for each that a window has newly reached, by a move or by a change of its grant.
func (s *sitting) tellThresholds(w *window, by *move) {
	for _, percentage := range s.percentages {
		if slices.Contains(w.told, percentage) {
			continue
		}
		if !w.used.IsPos() || w.used.Mul64(100).Cmp(w.grant.amount.Mul64(uint64(percentage))) < 0 {
			return
		}
		w.told = append(w.told, percentage)
		s.ready = append(s.ready, output{move: by, start: w.Start, used: w.used, threshold: percentage, key: s.keyFields})
	}
}
