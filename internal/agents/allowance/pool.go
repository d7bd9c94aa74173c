package allowance

import (
	"slices"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

// pool hands out an account's credits to use that comes in order of time. What expires first goes first.
//
// Until the next credit starts or expires, only the sum of the use matters. So a refund, which an earlier
// agent's adjustment can be, takes back excess first, and then what was included.
type pool struct {
	// coming is in the order of their starts, and usable in that of their expiries.
	coming, usable []balance
	// until ends the present stretch. In that, usable has had available, and has yet to be charged with given.
	until                  time.Time
	available, used, given udr.Decimal
	// spends means that each credit is marked with what it has given.
	spends bool
}

// balance is what is left of a credit.
type balance struct {
	*credit
	left udr.Decimal
}

func (c *account) newPool() *pool {
	p := new(pool)
	add := func(of *credit) {
		if left := of.amount.Sub(of.spent); left.IsPos() {
			p.coming = append(p.coming, balance{of, left})
		}
	}
	first := c.first()
	for _, w := range c.windows {
		if !w.Start.Before(first) {
			add(&w.grant)
		}
	}
	for i := range c.topUps {
		add(&c.topUps[i])
	}
	slices.SortStableFunc(p.coming, func(a, b balance) int { return a.start.Compare(b.start) })
	return p
}

// charge ends the present stretch.
func (p *pool) charge() {
	for p.given.IsPos() {
		oldest := &p.usable[0]
		given := udecimal.Min(p.given, oldest.left)
		p.given = p.given.Sub(given)
		oldest.left = oldest.left.Sub(given)
		if p.spends {
			oldest.spent = oldest.spent.Add(given)
		}
		if oldest.left.IsZero() {
			p.usable = p.usable[1:]
		}
	}
	p.used = udr.Decimal{}
}

// advance begins a stretch at a moment.
func (p *pool) advance(at time.Time) {
	p.charge()
	for len(p.coming) > 0 && !p.coming[0].start.After(at) {
		next := p.coming[0]
		p.coming = p.coming[1:]
		i := len(p.usable)
		for i > 0 && p.usable[i-1].expiry.After(next.expiry) {
			i--
		}
		p.usable = slices.Insert(p.usable, i, next)
	}
	for len(p.usable) > 0 && !p.usable[0].expiry.After(at) {
		p.usable = p.usable[1:]
	}
	p.until = never
	if len(p.coming) > 0 {
		p.until = p.coming[0].start
	}
	p.available = udr.Decimal{}
	for _, b := range p.usable {
		p.available = p.available.Add(b.left)
		p.until = earliest(p.until, b.expiry)
	}
}

// take returns how much of some use is included.
func (p *pool) take(u usage) udr.Decimal {
	if !u.at.Before(p.until) {
		p.advance(u.at)
	}
	before := p.given
	p.used = p.used.Add(u.use)
	p.given = udecimal.Max(udecimal.Min(p.used, p.available), udr.Decimal{})
	return p.given.Sub(before)
}

// remaining returns what could be used at a moment.
func (p *pool) remaining(at time.Time) udr.Decimal {
	p.advance(at)
	return p.available
}

// history returns all the use that a journal has, in order of time.
func (j *journal) history() []run {
	all := make([]run, 0, len(j.pages)+len(j.entries))
	for _, p := range j.pages {
		all = append(all, p.runs...)
	}
	for _, e := range j.entries {
		all = append(all, e.asRun())
	}
	if len(j.pages) > 0 {
		slices.SortFunc(all, func(a, b run) int { return a.at.Compare(b.at) })
	}
	return all
}

// cuts returns, in order, the times at which a window or a credit starts or ends.
func (c *account) cuts() (cuts []time.Time) {
	for _, w := range c.windows {
		cuts = append(cuts, w.Start, w.End, w.grant.expiry)
	}
	for _, topUp := range c.topUps {
		cuts = append(cuts, topUp.start, topUp.expiry)
	}
	slices.SortFunc(cuts, time.Time.Compare)
	return slices.CompactFunc(cuts, time.Time.Equal)
}

// forget leaves of the windows that have ended by a time only what they have spent of each credit.
func (c *account) forget(until time.Time) {
	before := c.forgotten
	for _, w := range c.windows {
		if w.records > 0 && !w.End.After(until) {
			before = w.End
		}
	}
	if before.Equal(c.forgotten) {
		return
	}
	credits := c.newPool()
	credits.spends = true
	for _, u := range c.history() {
		if u.at.Before(before) {
			credits.take(u.usage)
		}
	}
	credits.charge()
	first := c.first()
	c.forgotten = before
	c.journal.forget(before)
	if !slices.ContainsFunc(c.retired, func(w *window) bool { return w.End.After(before) }) {
		c.retired = nil
	}
	c.topUps = slices.DeleteFunc(c.topUps, func(topUp credit) bool { return !topUp.expiry.After(before) })
	c.windows = slices.DeleteFunc(c.windows, func(w *window) bool { return w.Start.Before(first) || !w.grant.expiry.After(before) })
	for _, w := range c.windows {
		if w.Start.Before(before) {
			*w = window{Span: w.Span, grant: w.grant}
		}
	}
}
