package allowance

import (
	"sort"
	"time"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/udr"
)

// account is the state of one key.
type account struct {
	// meaning is the fingerprint of the layout's, and key holds the key's fields.
	meaning uint32
	key     []byte
	// windows holds, in order, those that have had records and those whose grants roll over into them.
	windows []*window
	// retired holds those of a cycle that has been corrected. They give no grant, and take no more records.
	retired []*window
	topUps  []credit
	journal
	// forgotten is the end of the last window whose use is no longer known, or zero.
	forgotten time.Time
	// waiting holds the partials that could not be applied.
	waiting [][]byte
}

// credit is a window's own grant, or a top-up.
type credit struct {
	start, expiry time.Time
	// spent is how much of the amount went to use that has been forgotten.
	amount, spent udr.Decimal
}

// window is a span with what has left for it.
type window struct {
	grouping.Span
	grant          credit
	records        int64
	used, included udr.Decimal
	// told holds the thresholds that it has reached.
	told []int
	// model is the record whose fields its adjustments have, and shifted what those have
	// included. A reversal of that record takes them back too, and so at their own price.
	model   model
	shifted udr.Decimal

	change
}

type model struct {
	usage
	stored
	mark uint16
}

func modelOf(m *move) model { return model{m.usage, m.record, m.record.mark()} }

// find returns the position of the window that holds a moment, or where it would stand.
func (c *account) find(at time.Time) (i int, found bool) {
	i = sort.Search(len(c.windows), func(i int) bool { return at.Before(c.windows[i].End) })
	return i, i < len(c.windows) && c.windows[i].Holds(at)
}

// first returns the start of the window of the key's earliest record. No earlier one has a grant.
func (c *account) first() time.Time {
	if !c.forgotten.IsZero() {
		return time.Time{}
	}
	for _, w := range c.windows {
		if w.records > 0 {
			return w.Start
		}
	}
	return never
}

// last returns the window of the key's latest record, or nil.
func (c *account) last() *window {
	for i := len(c.windows) - 1; i >= 0; i-- {
		if c.windows[i].records > 0 {
			return c.windows[i]
		}
	}
	return nil
}

func (c *account) encode(w packed.Writer) packed.Writer {
	w.Int(int64(accountMark))
	w.Int(int64(c.meaning))
	w.Bytes(c.key)
	w.Time(c.forgotten, time.Time{})
	writeWindows(&w, c.windows)
	writeWindows(&w, c.retired)
	w.Count(len(c.topUps))
	for _, topUp := range c.topUps {
		topUp.write(&w)
	}
	c.writeJournal(&w)
	w.Count(len(c.waiting))
	for _, partial := range c.waiting {
		w.Bytes(partial)
	}
	return w
}

// isAccount tells a state from a partial.
func isAccount(part []byte) bool {
	in := packed.NewReader(part)
	return moveKind(in.Int()) == accountMark
}

func decodeAccount(data []byte) (*account, error) {
	in := packed.NewReader(data)
	in.Int()
	c := &account{meaning: uint32(in.Int()), key: in.Bytes(), forgotten: in.Time(time.Time{})}
	c.windows = readWindows(&in)
	c.retired = readWindows(&in)
	for n := in.Count(); n > 0 && in.More(); n-- {
		c.topUps = append(c.topUps, readCredit(&in))
	}
	c.readJournal(&in)
	for n := in.Count(); n > 0 && in.More(); n-- {
		c.waiting = append(c.waiting, in.Bytes())
	}
	return c, in.Err()
}

func (c credit) write(w *packed.Writer) {
	w.Time(c.start, time.Time{})
	w.Time(c.expiry, c.start)
	w.Decimal(c.amount)
	w.Decimal(c.spent)
}

func readCredit(in *packed.Reader) credit {
	start := in.Time(time.Time{})
	return credit{start: start, expiry: in.Time(start), amount: in.Decimal(), spent: in.Decimal()}
}

func writeWindows(w *packed.Writer, windows []*window) {
	w.Count(len(windows))
	for _, each := range windows {
		each.write(w)
	}
}

func readWindows(in *packed.Reader) (windows []*window) {
	for n := in.Count(); n > 0 && in.More(); n-- {
		windows = append(windows, readWindow(in))
	}
	return windows
}

func (of *window) write(w *packed.Writer) {
	of.grant.write(w)
	w.Time(of.End, of.Start)
	w.Int(of.records)
	w.Decimal(of.used)
	w.Decimal(of.included)
	w.Decimal(of.shifted)
	w.Time(latest(of.model.at, of.Start), of.Start)
	w.Decimal(of.model.use)
	of.model.write(w)
	w.Int(int64(of.model.mark))
	w.Count(len(of.told))
	for _, percentage := range of.told {
		w.Int(int64(percentage))
	}
}

func readWindow(in *packed.Reader) *window {
	w := &window{grant: readCredit(in)}
	w.Span = grouping.Span{Start: w.grant.start, End: in.Time(w.grant.start)}
	w.records = in.Int()
	w.used = in.Decimal()
	w.included = in.Decimal()
	w.shifted = in.Decimal()
	w.model = model{usage{in.Time(w.Start), in.Decimal()}, readStored(in), uint16(in.Int())}
	for n := in.Count(); n > 0 && in.More(); n-- {
		w.told = append(w.told, int(in.Int()))
	}
	return w
}
