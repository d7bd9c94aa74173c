package sqlite

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// rank orders the states of a log by when they are due, then by their packs, and then by their keys.
type rank struct {
	due, last int64
	key       string
}

func (r rank) compare(other rank) int {
	return cmp.Or(cmp.Compare(r.due, other.due), cmp.Compare(r.last, other.last), strings.Compare(r.key, other.key))
}

// listing is what is left of a log's states for someone who pages through them, and would otherwise have all ranked for each page.
type listing struct {
	packs
	open bool
	// left starts after skipped states.
	skipped int
	left    []rank
}

// DueStates implements [keyed.Store].
func (l *Ledger) DueStates(ctx context.Context, scope batch.Scope, log string, which keyed.Due) ([]agent.State, error) {
	ps, from := packs{scope, log}, l.db.Read(ctx)
	if which.Loosely {
		return ps.looselyDue(from, which)
	}
	// A flush may change some after they are ranked, and a short page would pass for the last.
	for try := 1; ; try++ {
		page, err := l.pageOf(from, ps, which)
		if err != nil {
			return nil, err
		}
		states, err := ps.findRanked(from, page, which)
		if err != nil || len(states) == len(page) || try == maxRankings {
			return states, err
		}
		l.listing.Store(nil)
	}
}

const maxRankings = 5

// findRanked returns, in order, those states that are still due.
func (ps packs) findRanked(from sqldb.Reader, page []rank, which keyed.Due) ([]agent.State, error) {
	keys := make([]string, len(page))
	order := make(map[string]int, len(page))
	for i, r := range page {
		keys[i] = r.key
		order[r.key] = i
	}
	states, err := ps.find(from, placesOf(keys))
	states = slices.DeleteFunc(states, func(s agent.State) bool { return !new(slotOf(s)).isDue(which) })
	slices.SortFunc(states, func(a, b agent.State) int { return order[a.Key] - order[b.Key] })
	return states, err
}

// pagesAhead is how many pages a listing has ranked at once.
const pagesAhead = 100

func (l *Ledger) pageOf(from sqldb.Reader, ps packs, which keyed.Due) ([]rank, error) {
	list := l.listing.Swap(nil)
	if which.Skip == 0 {
		return ps.soonest(from, which, which.Limit)
	}
	if list == nil || list.packs != ps || list.open != which.Open || list.skipped != which.Skip || len(list.left) < which.Limit {
		ranks, err := ps.soonest(from, which, which.Skip+pagesAhead*which.Limit)
		if err != nil {
			return nil, err
		}
		list = &listing{ps, which.Open, which.Skip, slices.Clone(ranks[min(which.Skip, len(ranks)):])}
	}
	page := list.left[:min(which.Limit, len(list.left))]
	l.listing.Store(&listing{ps, which.Open, which.Skip + len(page), list.left[len(page):]})
	return page, nil
}

// soonest ranks the first states that are due. It reads packs until none can have an earlier one.
func (ps packs) soonest(from sqldb.Reader, which keyed.Due, count int) (ranks []rank, _ error) {
	// The first count of ranks are in order once it is full, and the last of those is then the bar for others.
	isFull := false
	trim := func() {
		slices.SortFunc(ranks, rank.compare)
		isFull = len(ranks) >= count
		ranks = ranks[:min(count, len(ranks))]
	}
	for p, err := range ps.byDue(from, which) {
		if err != nil {
			return nil, err
		}
		if count == 0 || isFull && (rank{due: p.due, last: p.last}).compare(ranks[count-1]) > 0 {
			break
		}
		for i := range p.slots {
			s := &p.slots[i]
			if r := (rank{s.due, p.last, s.key}); s.isDue(which) && (!isFull || r.compare(ranks[count-1]) < 0) {
				r.key = strings.Clone(r.key)
				ranks = append(ranks, r)
			}
		}
		if !isFull && len(ranks) >= count || len(ranks)/2 >= count {
			trim()
		}
	}
	trim()
	return ranks, nil
}

// looselyDue takes all that is due from each pack, so that a flush rewrites few.
func (ps packs) looselyDue(from sqldb.Reader, which keyed.Due) (states []agent.State, _ error) {
	for p, err := range ps.byDue(from, which) {
		if err != nil {
			return nil, err
		}
		for i := range p.slots {
			if len(states) == which.Limit {
				return states, nil
			}
			if p.slots[i].isDue(which) {
				states = append(states, p.slots[i].state())
			}
		}
	}
	return states, nil
}

// duePack is a pack with the time of its first state that is due.
type duePack struct {
	due, last int64
	stored    []byte
	slots     []slot
}

// byDue yields the packs in which a state is due, soonest first. The slots of each last until the next.
func (ps packs) byDue(from sqldb.Reader, which keyed.Due) iter.Seq2[duePack, error] {
	due := "idle_due"
	if which.Open {
		due = "open_due"
	}
	rows := sqldb.Select(from, func(p *duePack) []any { return []any{&p.due, &p.last, &p.stored} },
		`SELECT `+due+`, last, states FROM state_packs WHERE scope = ? AND agent = ? AND `+due+` <= ? ORDER BY `+due+`, last`,
		ps.scope, ps.log, which.Until.UnixMilli())
	return func(yield func(duePack, error) bool) {
		var slots []slot
		for p, err := range rows {
			if err == nil {
				slots, err = decodePack(slots[:0], p.stored)
			}
			p.slots = slots
			if !yield(p, err) || err != nil {
				return
			}
		}
	}
}
