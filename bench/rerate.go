package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/weir/weir/bench/workload"
)

// measureRerate rates the job again by a deck in which a tenth of the rates differ: once for
// the whole workload, and once for a quarter of its files, to show what memory grows with.
func measureRerate(ctx context.Context, o options, scratch string) error {
	for _, part := range []int{1, 4} {
		size := workload.Size{Records: o.records / part, Files: usualFiles / part, Prefixes: prefixes, Seed: 1}
		source, err := generateOnce(scratch, size)
		if err := errors.Join(err, workload.RaiseRates(source)); err != nil {
			return err
		}
		r := rating{o.weir, o.workflow, source, filepath.Join(scratch, "run")}
		if _, err := r.afresh(ctx, workload.RaisedRates); err != nil {
			return err
		}
		fresh, err := workload.ReadBilled(filepath.Join(r.dir, "out"))
		var first, again usage
		for run := 0; err == nil && run < o.runs; run++ {
			err = r.rateTwice(ctx, fresh, &first, &again)
		}
		if err != nil {
			return err
		}
		fmt.Printf("%d records: the first run %s; the re-rate %s, or %.2f times as long; its corrections were checked\n",
			size.Records, first, again, again.Elapsed.Seconds()/first.Elapsed.Seconds())
	}
	return nil
}

func (r rating) rateTwice(ctx context.Context, fresh *workload.Billed, first, again *usage) error {
	rated, err := r.afresh(ctx, "rates.csv")
	before, readErr := workload.ReadBilled(filepath.Join(r.dir, "out"))
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	rerated, err := measure(ctx, r.dir, "log", r.command("rerate", workload.RaisedRates))
	after, readErr := workload.ReadBilled(filepath.Join(r.dir, "out"))
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	*first, *again = first.with(rated), again.with(rerated)
	return after.CheckCorrected(before, fresh)
}
