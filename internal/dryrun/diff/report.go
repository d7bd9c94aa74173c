// Package diff says how two versions of a workflow's output differ. It is given the
// records in pairs, and knows nothing of where they came from.
package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/udr"
)

// UsualSample is the [Report.SampleSize] unless a user sets one.
const UsualSample = 10

// Report adds up pairs of records. Its memory grows only with the number of groups, and
// it comes back whole from its JSON. One goroutine uses it at a time.
type Report struct {
	// By is the dotted name of the field to group by, if any.
	By string `json:"by,omitempty"`
	// SampleSize is the most differences that each output keeps.
	SampleSize int `json:"-"`

	Counts
	// Outputs is by forwarder.
	Outputs map[string]*Output `json:"outputs,omitempty"`

	layouts map[*udr.Type]*layout
}

// Output is how the records of one forwarder differ.
type Output struct {
	Tally
	// Groups is by the value of [Report.By]. A record that changes its group counts in both.
	Groups map[string]*Tally `json:"groups,omitempty"`
	// Sample holds the first differences.
	Sample []Difference `json:"sample,omitempty"`
}

// Add counts one record of a forwarder, of which before or after may be nil. Their types
// may differ, since fields are matched by name. It keeps neither.
func (r *Report) Add(forwarder string, before, after *udr.Record) {
	output := r.output(forwarder)
	was := r.layoutOf(before)
	is := r.layoutOf(after)
	difference := compare(before, after)
	r.count(difference.Kind)
	output.count(difference.Kind)
	output.addBefore(was, before)
	output.addAfter(is, after)
	if difference.Kind != unchanged && len(output.Sample) < r.SampleSize {
		output.Sample = append(output.Sample, difference.describing(before, after))
	}
	if r.By == "" {
		return
	}
	var from *Tally
	if before != nil {
		from = output.group(was.groupOf(before))
		from.count(difference.Kind)
		from.addBefore(was, before)
	}
	if after != nil {
		to := output.group(is.groupOf(after))
		to.addAfter(is, after)
		if to != from {
			to.count(difference.Kind)
		}
	}
}

// Merge adds all that other has counted, which must be grouped by the same field.
func (r *Report) Merge(other *Report) {
	r.merge(other.Counts)
	for forwarder, theirs := range other.Outputs {
		ours := r.output(forwarder)
		ours.merge(&theirs.Tally)
		for value, tally := range theirs.Groups {
			ours.group(value).merge(tally)
		}
		ours.Sample = append(ours.Sample, theirs.Sample[:min(len(theirs.Sample), max(r.SampleSize-len(ours.Sample), 0))]...)
	}
}

// CheckBy refuses a field to group by that none of the types has.
func (r *Report) CheckBy(types []*udr.Type) error {
	names := map[string]bool{}
	for _, t := range types {
		for _, path := range leaves(t) {
			names[path.String()] = true
		}
	}
	if r.By == "" || names[r.By] {
		return nil
	}
	return fmt.Errorf("no output has the field %q%s", r.By, suggest.Hint(r.By, slices.Sorted(maps.Keys(names))))
}

func (r *Report) output(forwarder string) *Output { return entry(&r.Outputs, forwarder) }

func (o *Output) group(value string) *Tally { return entry(&o.Groups, value) }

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

func (t *Tally) addBefore(l *layout, record *udr.Record) {
	for i := range l.amounts {
		amount, places := amountAt(record, &l.amounts[i])
		entry(&t.Totals, l.amounts[i].String()).add(Total{Before: amount, Places: places})
	}
}

func (t *Tally) addAfter(l *layout, record *udr.Record) {
	for i := range l.amounts {
		amount, places := amountAt(record, &l.amounts[i])
		entry(&t.Totals, l.amounts[i].String()).add(Total{After: amount, Places: places})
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
