package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/weir/weir/bench/workload"
)

const distinctWorkflow = `name: callers
types:
  Call: { account: string, time: time, caller: string }
agents:
  - disk: { dir: in, renamed_when_complete: true }
  - decode: { format: csv, type: Call }
  - aggregate: { key: [account], time: time, grace: 30000d, fields: { callers: distinct(caller) } }
  - encode: csv
  - write: out
`

// callers is one aggregate with a distinct, in a folder of its own.
type callers struct {
	weir, dir string
	count     int
	best      usage
}

// measureDistinct adds one record at a time to a small distinct and to a large one, by turns.
func measureDistinct(ctx context.Context, o options, scratch string) error {
	var sets []*callers
	for _, count := range []int{5000, 500_000} {
		c := &callers{weir: o.weir, dir: filepath.Join(scratch, strconv.Itoa(count))}
		if err := errors.Join(os.MkdirAll(filepath.Join(c.dir, "in"), 0o777), os.WriteFile(filepath.Join(c.dir, "workflow.yaml"), []byte(distinctWorkflow), 0o666)); err != nil {
			return err
		}
		filled, err := c.add(ctx, count)
		if err != nil {
			return err
		}
		fmt.Printf("taking in %d values: %s\n", count, filled)
		sets = append(sets, c)
	}
	for range o.runs {
		for _, c := range sets {
			used, err := c.add(ctx, 1)
			if err != nil {
				return err
			}
			c.best = c.best.with(used)
		}
	}
	for _, c := range sets {
		if err := c.check(ctx); err != nil {
			return err
		}
		fmt.Printf("one more record for %d values: %d ms, %d MB; the total was checked\n", c.count-o.runs, c.best.Elapsed.Milliseconds(), c.best.PeakBytes/1e6)
	}
	return nil
}

// add runs the workflow on so many new values.
func (c *callers) add(ctx context.Context, values int) (usage, error) {
	content := []byte("account,time,caller\n")
	for range values {
		content = fmt.Appendf(content, "a,2026-03-27T09:10:04Z,+4917%08d\n", c.count)
		c.count++
	}
	if err := os.WriteFile(filepath.Join(c.dir, "in", fmt.Sprint(c.count, ".csv")), content, 0o666); err != nil {
		return usage{}, err
	}
	return measure(ctx, c.dir, "log", []string{c.weir, "run", "."})
}

func (c *callers) check(ctx context.Context) error {
	if _, err := measure(ctx, c.dir, "log", []string{c.weir, "aggregates", "flush", "callers"}); err != nil {
		return err
	}
	var totals []string
	err := workload.EachOutput(filepath.Join(c.dir, "out"), func(cells []string) error {
		totals = append(totals, cells[1])
		return nil
	})
	if err == nil && (len(totals) != 1 || totals[0] != strconv.Itoa(c.count)) {
		return fmt.Errorf("%d values were counted as %s", c.count, totals)
	}
	return err
}
