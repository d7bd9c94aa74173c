package dryrun

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/pkg/udr"
)

// Comparison is what a change does to the output of a workflow.
type Comparison struct {
	diff.Report
	Old Counts `json:"old"`
	New Counts `json:"new"`
	// SameInput is false if the two runs have read different sources.
	SameInput bool `json:"-"`
}

// Compare carries out two runs from [Recorded], and adds how their records differ.
func (c *Comparison) Compare(ctx context.Context, on Machine, before, after *Run) error {
	was, err := before.Complete(ctx, on)
	if err != nil {
		return fmt.Errorf("the old workflow: %w", err)
	}
	is, err := after.Complete(ctx, on)
	if err != nil {
		return fmt.Errorf("the new workflow: %w", err)
	}
	c.Old, c.New = was.Counts(), is.Counts()
	c.SameInput = slices.Equal(was.Checksums, is.Checksums)
	return pair(ctx, before.Recording, after.Recording, c.Add)
}

// pair gives add the records of two recordings that have one forwarder, one origin, and one
// place within that origin. A record that has no partner comes with nil.
func pair(ctx context.Context, before, after *Recording, add func(forwarder string, before, after *udr.Record)) error {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(before.Forwarders(), after.Forwarders()...)))) {
		if err := pairTapes(ctx, before.tapes[name], after.tapes[name], func(was, is *udr.Record) { add(name, was, is) }); err != nil {
			return err
		}
	}
	return nil
}

func pairTapes(ctx context.Context, before, after *tape, add func(before, after *udr.Record)) error {
	nextBefore, stop := iter.Pull2(before.play())
	defer stop()
	was, failure, more := nextBefore()
	for is, err := range after.play() {
		if err != nil {
			return err
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for ; more && failure == nil && byPlace(was.Item, is.Item) < 0; was, failure, more = nextBefore() {
			add(was.record, nil)
		}
		if failure != nil {
			return failure
		}
		if more && byPlace(was.Item, is.Item) == 0 {
			add(was.record, is.record)
			was, failure, more = nextBefore()
		} else {
			add(nil, is.record)
		}
	}
	for ; more && failure == nil; was, failure, more = nextBefore() {
		add(was.record, nil)
	}
	return failure
}
