package diff

import (
	"encoding/json"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

// Counts says how many records are of each [Kind].
type Counts struct {
	Added     int64 `json:"added"`
	Removed   int64 `json:"removed"`
	Changed   int64 `json:"changed"`
	Unchanged int64 `json:"unchanged"`
}

// Differing returns the number of records that are not as they were.
func (c Counts) Differing() int64 { return c.Added + c.Removed + c.Changed }

func (c *Counts) count(kind Kind) {
	switch kind {
	case Added:
		c.Added++
	case Removed:
		c.Removed++
	case Changed:
		c.Changed++
	default:
		c.Unchanged++
	}
}

func (c *Counts) merge(other Counts) {
	*c = Counts{c.Added + other.Added, c.Removed + other.Removed, c.Changed + other.Changed, c.Unchanged + other.Unchanged}
}

// Tally is the counts and totals of some records.
type Tally struct {
	Counts
	// Totals has each int and decimal field, by its dotted name. A float would not add up exactly.
	Totals map[string]*Total `json:"totals,omitempty"`
}

func (t *Tally) addUp(was *layout, before *udr.Record, is *layout, after *udr.Record) {
	for name, amount := range was.amountsOf(before) {
		entry(&t.Totals, name).add(Total{Before: amount.Decimal, Places: amount.places})
	}
	for name, amount := range is.amountsOf(after) {
		entry(&t.Totals, name).add(Total{After: amount.Decimal, Places: amount.places})
	}
}

func (t *Tally) merge(other *Tally) {
	t.Counts.merge(other.Counts)
	for name, total := range other.Totals {
		entry(&t.Totals, name).add(*total)
	}
}

// Total is the sum of one field, on each side.
type Total struct {
	Before udr.Decimal `json:"before"`
	After  udr.Decimal `json:"after"`
	// Places is the most that an amount was written with.
	Places uint8 `json:"places"`
}

// Change returns how far the total moves.
func (t Total) Change() udr.Decimal { return t.After.Sub(t.Before) }

func (t *Total) add(other Total) {
	*t = Total{t.Before.Add(other.Before), t.After.Add(other.After), max(t.Places, other.Places)}
}

func (t Total) format() (before, after, change string) {
	return t.Before.StringFixed(t.Places), t.After.StringFixed(t.Places), t.Change().StringFixed(t.Places)
}

// MarshalJSON adds the change. The figures are strings, so that no reader rounds them.
func (t Total) MarshalJSON() ([]byte, error) {
	before, after, change := t.format()
	return json.Marshal(map[string]any{"before": before, "after": after, "change": change, "places": t.Places})
}

// entry returns the value under a key, which it makes if there is none.
func entry[T any](entries *map[string]*T, key string) *T {
	found := (*entries)[key]
	if found == nil {
		found = new(T)
		if *entries == nil {
			*entries = map[string]*T{}
		}
		(*entries)[strings.Clone(key)] = found // the key may point into a read buffer
	}
	return found
}
