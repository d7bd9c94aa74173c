package table

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// ChangeKind is what a notice does to a code.
type ChangeKind string

// The kinds of change.
const (
	Raised  ChangeKind = "raised"
	Lowered ChangeKind = "lowered"
	// Changed means that prices move both ways, or that only other cells differ.
	Changed ChangeKind = "changed"
	Added   ChangeKind = "added"
	Removed ChangeKind = "removed"
)

// Change is what a notice does to one code from some time on.
type Change struct {
	Kind   ChangeKind `json:"kind"`
	Keys   []string   `json:"keys,omitempty"`
	Prefix string     `json:"prefix,omitempty"`
	Origin string     `json:"origin,omitempty"`
	// From and Until are zero where there is no limit.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Before and After hold the row's values, by column.
	Before map[string]string `json:"before,omitempty"`
	After  map[string]string `json:"after,omitempty"`
	// Fallback is the row that rates an added code's calls so far, or a removed one's from then on.
	Fallback *Fallback `json:"fallback,omitempty"`
}

// Fallback is a row with a shorter prefix or origin.
type Fallback struct {
	Prefix string            `json:"prefix"`
	Origin string            `json:"origin,omitempty"`
	Values map[string]string `json:"values"`
}

// Changes returns all that the notice changes, in the order of the codes.
func (p *Proposal) Changes() []Change {
	t := p.table
	changes := []Change{}
	was, is := t.newIndex(p.before), t.newIndex(p.after)
	for before, after := range pairChoices(p.before, p.after) {
		for _, s := range p.stepsOf(before, after) {
			e := cmp.Or(s.after, s.before)
			c := Change{
				Kind: t.kindOf(s), Keys: t.keysOf(e), Prefix: e.prefix, Origin: e.origin,
				From: momentOf(s.from), Until: momentOf(s.to), Before: t.valuesOf(s.before), After: t.valuesOf(s.after),
			}
			switch c.Kind {
			case Added:
				c.Fallback = t.fallback(&was, p.before, e.choice, s.from)
			case Removed:
				c.Fallback = t.fallback(&is, p.after, e.choice, s.from)
			}
			changes = append(changes, c)
		}
	}
	return changes
}

func momentOf(moment int64) time.Time {
	if moment == always.from || moment == always.to {
		return time.Time{}
	}
	return time.UnixMicro(moment).UTC()
}

// fallback looks a code up in the index of some entries.
func (t *Table) fallback(x *index, entries []*entry, chosen choice, moment int64) *Fallback {
	root, found := x.roots[chosen.key]
	if !found {
		return nil
	}
	row := x.longest(root, chosen.prefix)
	if t.HasOrigin() {
		row = x.findOrigin(row, chosen.origin, moment)
	} else {
		row = x.longestInForce(x.groups, row, moment)
	}
	if row == none {
		return nil
	}
	return &Fallback{entries[row].prefix, entries[row].origin, t.valuesOf(entries[row])}
}

func (t *Table) kindOf(s step) ChangeKind {
	switch {
	case s.before == nil:
		return Added
	case s.after == nil:
		return Removed
	}
	was, is := t.recordOf(s.before), t.recordOf(s.after)
	var moves []int
	for _, column := range t.prices() {
		moves = append(moves, comparePrices(is.At(column), was.At(column)))
	}
	switch up, down := slices.Contains(moves, 1), slices.Contains(moves, -1); {
	case up && !down:
		return Raised
	case down && !up:
		return Lowered
	}
	return Changed
}

// prices returns the decimal columns or, in a table that has none, its other numbers.
func (t *Table) prices() (columns []int) {
	for _, kind := range []udr.Kind{udr.KindDecimal, udr.KindFloat, udr.KindInt} {
		for column, field := range t.row.Fields() {
			if field.Type.Kind() == kind && t.isValue(column) {
				columns = append(columns, column)
			}
		}
		if columns != nil {
			break
		}
	}
	return columns
}

// comparePrices takes an empty cell for zero. A value is zero as any kind but its own.
func comparePrices(a, b udr.Value) int {
	return cmp.Or(a.Decimal().Cmp(b.Decimal()), cmp.Compare(a.Float(), b.Float()), cmp.Compare(a.Int(), b.Int()))
}
