package allowance

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/agent"
)

const (
	// retryFault is how long records wait whose account cannot be worked out.
	retryFault = time.Minute
	// topUpGrace is how long after a window the table is read once more, for a top-up that no record has followed.
	topUpGrace = time.Hour
	// longestWindow is a cycle from the first of one month to the last of the next.
	longestWindow = 63 * 24 * time.Hour
)

// failure is an error that is not the fault of an account, and fails the flush.
type failure struct{ error }

// Fold implements [agent.Aggregator].
func (a *allowance) Fold(b agent.Batch, group agent.Group) error {
	if group.Key == "" {
		return a.foldCommon(b, group.Parts)
	}
	if isPageKey(group.Key) {
		a.foldPage(b, group)
		return nil
	}
	state, partials := separate(group, a.spare.partials[:0])
	a.spare.partials = partials
	c, err := a.open(state)
	if err != nil {
		return fmt.Errorf("the allowance of %s: %w", group.Key, err)
	}
	partials = append(partials, c.waiting...)
	c.waiting = nil
	c.entries = append(a.spare.entries[:0], c.entries...)
	s := &sitting{allowance: a, account: c, batch: b, name: group.Key}
	err = s.apply(partials)
	a.spare.entries = c.entries
	if failed, is := errors.AsType[failure](err); is {
		return failed.error
	} else if err == nil {
		s.keep()
		return nil
	}
	a.ready = nil
	b.LogError(fmt.Errorf("%d records of %s wait, since its allowance cannot be worked out; it is tried again each minute: %w", group.Records, group.Key, err))
	c, _ = a.open(state) // as it was, which has been read before
	c.waiting = nil
	for _, partial := range partials {
		c.waiting = append(c.waiting, a.standAlone(partial))
	}
	b.Keep(agent.State{Key: group.Key, Records: group.Records, Due: b.Now().Add(retryFault), Data: c.encode(nil)})
	return nil
}

// separate returns a key's state, or nil, and its partials. A closed aggregate that had the agent's name is neither.
func separate(group agent.Group, partials [][]byte) (state []byte, _ [][]byte) {
	for _, part := range group.Parts {
		in := packed.NewReader(part)
		if kind := moveKind(in.Int()); kind == accountMark {
			state = part
		} else if kind > accountMark {
			partials = append(partials, part)
		}
	}
	return state, partials
}

// open returns a new account in place of none, or of one that was kept under other settings.
func (a *allowance) open(state []byte) (*account, error) {
	if state != nil {
		if c, err := decodeAccount(state); err != nil || c.meaning == a.fingerprint {
			return c, err
		}
	}
	return &account{meaning: a.fingerprint}, nil
}

// keep stores the account, and the pages that it has filled.
func (s *sitting) keep() {
	first, last := s.first(), s.last()
	s.windows = slices.DeleteFunc(s.windows, func(w *window) bool { // those that corrections have emptied
		isOutside := w.Start.Before(first) || last == nil || w.Start.After(last.Start)
		return isOutside && w.told == nil && !w.Start.Before(s.forgotten)
	})
	if len(s.windows)+len(s.retired) == 0 && s.forgotten.IsZero() {
		return
	}
	if len(s.entries) >= 2*pageSize {
		moved := s.paginate(s.cuts())
		for _, p := range s.pages[len(s.pages)-len(moved):] {
			var w packed.Writer
			writeEntries(&w, moved[p.number])
			due := s.forgetAt(s.batch, p.runs[len(p.runs)-1].until.Add(longestWindow))
			s.batch.Keep(agent.State{Key: pageKey(s.name, p.number), Due: due, Data: w})
		}
	}
	s.data = s.encode(s.data[:0])
	s.batch.Keep(agent.State{Key: s.name, Due: s.due(), Data: bytes.Clone(s.data)})
}

// due returns when the account is to be folded with no new record.
func (s *sitting) due() time.Time {
	last, now := s.last(), s.batch.Now()
	switch {
	case last == nil:
		return now.AddDate(500, 0, 0)
	case s.topUpTable != nil && last.End.Add(topUpGrace).After(now):
		return last.End.Add(topUpGrace)
	}
	return s.forgetAt(s.batch, last.End)
}

// forgetAt returns when it is worth trying to forget what has ended at a time.
func (a *allowance) forgetAt(b agent.Batch, end time.Time) time.Time {
	passed := latest(end, a.common.since).Add(a.settings.Remember)
	return latest(passed.Add(lastCall), b.Now()).Add(lastCall)
}

// foldPage lets go of a page once its account would forget all of it before reading it.
func (a *allowance) foldPage(b agent.Batch, group agent.Group) {
	entries, err := decodePage(group.Parts[0])
	if err != nil || len(entries) == 0 {
		return
	}
	if end := slices.MaxFunc(entries, byTime).at.Add(longestWindow); end.After(a.common.forgettable) {
		b.Keep(agent.State{Key: group.Key, Due: a.forgetAt(b, end), Data: group.Parts[0]})
	}
}

// Incompatibility implements [plan.Successor].
func (a *allowance) Incompatibility(earlier any) string {
	was, isAllowance := earlier.(*allowance)
	switch {
	case !isAllowance:
		return "its name or its number of partitions has changed"
	case was.meaning != a.meaning:
		return "its key, time, window or use has changed"
	}
	return ""
}

// LatestIn implements [plan.Successor].
func (*allowance) LatestIn(state agent.State) time.Time {
	c, err := decodeAccount(state.Data)
	if err != nil || state.Key == "" || isPageKey(state.Key) || !isAccount(state.Data) {
		return time.Time{}
	}
	if last := c.last(); last != nil {
		return last.model.at
	}
	return time.Time{}
}
