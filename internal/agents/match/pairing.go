package match

import (
	"sort"
	"time"

	"github.com/weir/weir/internal/record/arena"
)

// moment is the records of one key and side that have one time.
type moment struct {
	side    side
	at      time.Time
	entries []*entry
	// due is the latest of its records'.
	due deadline
	// held means that none of them can leave in this sitting.
	held bool
	// earlier and later lead, once it is empty, towards the nearest moments of its side that are not.
	earlier, later int
	// unpaired counts the entries that have no partner. tied holds those, once they have been in a tie.
	unpaired int
	tied     []candidate
}

// pairing settles the records of one key after another.
//
// Taking the nearest pair first gives the same pairs as taking, in any order, two moments that are each other's nearest.
// Such a pair is final once both waits are over. A moment whose nearest is held must be held too: it may yet get that one.
type pairing struct {
	*sitting
	// moments holds each side's in the order of time.
	moments [2][]moment
	chain   []*moment
	records arena.Arena
}

// pair takes the entries of a key, by side and then by time.
func (p *pairing) pair(entries []*entry) error {
	p.records.Reset()
	p.gather(entries)
	for _, moments := range p.moments {
		for i := range moments {
			if err := p.follow(&moments[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pairing) gather(entries []*entry) {
	p.moments = [2][]moment{p.moments[left][:0], p.moments[right][:0]}
	for len(entries) > 0 {
		m := moment{side: entries[0].side, at: entries[0].at}
		for m.unpaired < len(entries) && entries[m.unpaired].side == m.side && entries[m.unpaired].at.Equal(m.at) {
			m.due = max(m.due, entries[m.unpaired].due)
			m.unpaired++
		}
		m.entries = entries[:m.unpaired]
		entries = entries[m.unpaired:]
		m.earlier = len(p.moments[m.side]) - 1
		m.later = len(p.moments[m.side]) + 1
		p.moments[m.side] = append(p.moments[m.side], m)
	}
}

// follow goes from a moment to its nearest, and from that to its own, until the first is empty or held.
func (p *pairing) follow(first *moment) error {
	p.chain = append(p.chain[:0], first)
	for len(p.chain) > 0 {
		m := p.chain[len(p.chain)-1]
		if m.unpaired == 0 || m.held {
			p.chain = p.chain[:len(p.chain)-1]
			continue
		}
		if !p.sees(m.at) {
			m.held = true
			continue
		}
		switch other := p.nearest(m); {
		case other == nil:
			p.leaveAlone(m)
		case other.held || max(m.due, other.due) > p.until:
			p.hold(m, other)
		case len(p.chain) == 1 || p.chain[len(p.chain)-2] != other:
			p.chain = append(p.chain, other)
		default:
			if err := p.meet(m, other); err != nil {
				return err
			}
			p.chain = p.chain[:len(p.chain)-1]
		}
	}
	return nil
}

// nearest returns the moment of the other side that m prefers, or nil. Of two that are as near, it is the earlier.
func (p *pairing) nearest(m *moment) (best *moment) {
	others := p.moments[right-m.side]
	next := sort.Search(len(others), func(i int) bool { return others[i].at.After(m.at) })
	before := firstFilled(others, next-1, func(m *moment) *int { return &m.earlier })
	after := firstFilled(others, next, func(m *moment) *int { return &m.later })
	if before != nil && m.at.Sub(before.at) <= p.within {
		best = before
	}
	if after != nil && after.at.Sub(m.at) <= p.within && (best == nil || after.at.Sub(m.at) < m.at.Sub(best.at)) {
		best = after
	}
	return best
}

// firstFilled follows a link past the empty moments, and shortens the way for the next time.
func firstFilled(moments []moment, from int, link func(*moment) *int) *moment {
	to := from
	for to >= 0 && to < len(moments) && moments[to].unpaired == 0 {
		to = *link(&moments[to])
	}
	for from != to {
		passed := link(&moments[from])
		from = *passed
		*passed = to
	}
	if to < 0 || to >= len(moments) {
		return nil
	}
	return &moments[to]
}

// leaveAlone ends the wait of each record that is due, since no partner is left for it.
func (p *pairing) leaveAlone(m *moment) {
	m.held = true
	for _, e := range m.entries {
		if !e.gone && e.due <= p.until {
			p.emit(e)
		}
	}
}

// hold puts a moment's records off for as long as its nearest must stay.
func (p *pairing) hold(m, nearest *moment) {
	m.held = true
	m.due = max(m.due, nearest.due)
	for _, e := range m.entries {
		if e.due <= p.until {
			e.due = max(e.due, m.due)
		}
	}
}
