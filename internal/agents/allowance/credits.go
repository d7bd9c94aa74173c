package allowance

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/pkg/udr"
)

// windowAt returns the account's window that holds a moment, which it adds if need be. isEmpty means that no record asks for it.
func (s *sitting) windowAt(at time.Time, isEmpty bool) (*window, error) {
	i, found := s.find(at)
	if found {
		return s.windows[i], nil
	}
	span, err := s.spanAt(s.batch, s.keyFields, at)
	if err != nil {
		return nil, err
	}
	// If the key's cycle has changed, its windows stay as they are until they are rated again.
	span.Start = latest(span.Start, s.forgotten)
	if i > 0 {
		span.Start = latest(span.Start, s.windows[i-1].End)
	}
	if i < len(s.windows) {
		span.End = earliest(span.End, s.windows[i].Start)
	}
	w := &window{Span: span}
	for _, old := range s.retired {
		if old.Start.Equal(w.Start) {
			w.told = slices.Clone(old.told)
		}
	}
	w.grant, err = s.creditOf(s.batch, s.keyFields, span)
	if s.grant.function == "" && !w.End.After(s.batch.Now()) {
		if number, known := s.common.grants.at(w.End); known {
			w.grant.amount = number
		} else if isEmpty && i > 0 { // in a backlog, a changed number starts with a key's next record
			w.grant.amount = s.windows[i-1].grant.amount
		}
	}
	s.windows = slices.Insert(s.windows, i, w)
	return w, err
}

// addRolledOver adds the windows with no records whose grants can reach the touched ones, or all.
func (s *sitting) addRolledOver(toAll bool) error {
	first := latest(s.first(), s.forgotten)
	for _, w := range slices.Clone(s.windows) {
		if w.records == 0 || !w.touched && !toAll {
			continue
		}
		for i := 0; i < s.settings.Rollover && w.Start.After(first); i++ {
			var err error
			if w, err = s.windowAt(justBefore(w.Start), true); err != nil {
				return err
			}
		}
	}
	return nil
}

// renewTerms reads again the grants of the windows that have not ended, and the top-ups. The
// grant of any other window stands, whatever has become of the plan, unless a correction reaches it.
func (s *sitting) renewTerms(moves []*move) error {
	var corrections []*move
	for _, m := range moves {
		if m.kind != arrival {
			corrections = append(corrections, m)
		}
	}
	if len(corrections) > 0 && s.Window.IsMonth() {
		if err := s.retireOutdated(); err != nil {
			return err
		}
	}
	first := latest(s.first(), s.forgotten)
	renewed := make([]bool, len(s.windows))
	for _, m := range corrections {
		if i, found := s.find(m.at); found {
			renewed[i] = true
		}
	}
	for i, w := range slices.Backward(s.windows) {
		// A window with no records goes with the next, since no correction can name it.
		renewed[i] = renewed[i] || w.records == 0 && i+1 < len(renewed) && renewed[i+1]
		if w.Start.Before(first) || !renewed[i] && !w.End.After(s.batch.Now()) {
			continue
		}
		if err := s.renewGrant(w); err != nil {
			return err
		}
	}
	return s.renewTopUps(len(corrections) > 0)
}

func (s *sitting) renewGrant(w *window) (err error) {
	w.grant, err = s.creditOf(s.batch, s.keyFields, w.Span)
	w.touched = true
	return err
}

// renewTopUps follows the table. Since rows are pruned from such a table once they are used up
// or expired, a top-up that it no longer has stays, unless this is a correction.
func (s *sitting) renewTopUps(corrects bool) error {
	listed, err := s.topUpsOf(s.batch, s.keyFields)
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(topUp credit) bool { return !s.forgotten.IsZero() && !topUp.expiry.After(s.forgotten) })
	known := s.topUps
	var added []credit
	for i, topUp := range listed {
		same := slices.IndexFunc(known, func(was credit) bool { return was.start.Equal(topUp.start) && was.expiry.Equal(topUp.expiry) })
		if same < 0 {
			same = slices.IndexFunc(known, func(was credit) bool {
				return was.start.Equal(topUp.start) && !slices.ContainsFunc(listed, was.lastsAs)
			})
		}
		if same < 0 {
			added = append(added, topUp)
			continue
		}
		listed[i].spent = known[same].spent
		known = slices.Delete(known, same, same+1)
	}
	s.topUps = listed
	if corrects {
		return nil
	}
	s.topUps = append(listed, known...)
	for _, gone := range known {
		if slices.ContainsFunc(added, gone.mayBecome) {
			s.batch.LogError(fmt.Errorf("the top-up of %s from %s is no longer in the table, and still counts beside a new one; if its row was corrected, run weir rerate",
				s.name, gone.start.Format(time.RFC3339)))
		}
	}
	return nil
}

func (c credit) lastsAs(other credit) bool {
	return c.start.Equal(other.start) && c.expiry.Equal(other.expiry)
}

// mayBecome reports whether a row may be another's with its start corrected.
func (c credit) mayBecome(other credit) bool {
	return c.amount.Equal(other.amount) && c.start.Before(other.expiry) && other.start.Before(c.expiry)
}

func (l *layout) quantity(d udr.Decimal) (udr.Value, error) { return grouping.FromDecimal(d, l.unit()) }
