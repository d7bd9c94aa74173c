// Package diff says how two versions of a workflow's output differ. It is given the
// records in pairs, and knows nothing of where they came from.
package diff

import (
	"fmt"
	"maps"
	"slices"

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
	output.addUp(was, before, is, after)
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
		from.addUp(was, before, nil, nil)
	}
	if after != nil {
		to := output.group(is.groupOf(after))
		to.addUp(nil, nil, is, after)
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
		for path := range leaves(t) {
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
