package deck

import (
	"maps"
	"slices"

	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/pkg/udr"
)

// Cost is what the traffic of some days comes to without a notice, and with it.
type Cost struct {
	Days    int `json:"days"`
	Batches int `json:"batches"`
	// Outputs is by forwarder, or by aggregate for the records that one takes.
	Outputs map[string]*Output `json:"outputs"`
}

// Output is the cost of the records that reach one agent.
type Output struct {
	// Records is how many reach it without the notice.
	Records int64 `json:"records"`
	// Amounts holds the sum of each, without the notice and with it.
	Amounts map[string]diff.Total `json:"amounts"`
	// Unrated is how many no longer reach it, and so are not in the sums with the notice.
	Unrated int64 `json:"unrated"`
	// UnratedSample holds the first of them, as they were delivered.
	UnratedSample []diff.Difference `json:"unrated_sample,omitempty"`
}

// tally adds up two previews of the same batches. Each compares with what was delivered, which
// other changes may have put out of date. Only the difference between the two is due to the notice.
type tally struct {
	without, with, unrated diff.Report
	// goneAnyway counts the delivered records that the preview without the notice no longer gives.
	goneAnyway map[place]int
}

// place is where a record came from and went.
type place struct {
	txnID  int64
	output string
	offset int64
}

// pair takes a record of a batch as it was delivered, and as a preview gives it. Either may be nil.
type pair func(txnID int64, output string, delivered, previewed *udr.Record)

func newTally() *tally {
	return &tally{unrated: diff.Report{SampleSize: diff.UsualSample}, goneAnyway: map[place]int{}}
}

func (t *tally) addWithout(txnID int64, output string, delivered, previewed *udr.Record) {
	t.without.Add(output, delivered, previewed)
	if previewed == nil {
		t.goneAnyway[place{txnID, output, delivered.Origin.Offset}]++
	}
}

func (t *tally) addWith(txnID int64, output string, delivered, previewed *udr.Record) {
	t.with.Add(output, delivered, previewed)
	if previewed != nil {
		return
	}
	if at := (place{txnID, output, delivered.Origin.Offset}); t.goneAnyway[at] > 0 {
		t.goneAnyway[at]--
		return
	}
	t.unrated.Add(output, delivered, nil)
}

// outputs has the totals of the named amounts or, if none is named, of all numbers.
func (t *tally) outputs(amounts []string) map[string]*Output {
	outputs := map[string]*Output{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(t.without.Outputs)), slices.Collect(maps.Keys(t.with.Outputs))) {
		without, with, unrated := outputOf(&t.without, name), outputOf(&t.with, name), outputOf(&t.unrated, name)
		o := &Output{
			Records: without.Added + without.Changed + without.Unchanged, Amounts: map[string]diff.Total{},
			Unrated: unrated.Removed, UnratedSample: unrated.Sample,
		}
		for field, total := range without.Totals {
			o.Amounts[field] = diff.Total{Before: total.After, Places: total.Places}
		}
		for field, total := range with.Totals {
			known := o.Amounts[field]
			o.Amounts[field] = diff.Total{Before: known.Before, After: total.After, Places: max(known.Places, total.Places)}
		}
		maps.DeleteFunc(o.Amounts, func(field string, _ diff.Total) bool { return len(amounts) > 0 && !slices.Contains(amounts, field) })
		outputs[name] = o
	}
	return outputs
}

func outputOf(r *diff.Report, name string) *diff.Output {
	if o := r.Outputs[name]; o != nil {
		return o
	}
	return new(diff.Output)
}
