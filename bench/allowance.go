package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/weir/weir/bench/workload"
)

const (
	recordsPerSubscriber = 10
	monthlyGrant         = 1500
)

const bundleWorkflow = `name: bundles
amounts: [charge]
types:
  Usage: { id: string, subscriber: int, start: time, units: int }
  Priced: { subscriber: int, window_start: time, id: string, included: int, excess: int, charge: decimal(2) }
agents:
  - disk: { dir: ../usage, renamed_when_complete: true }
  - decode: { format: csv, type: Usage }
  - allowance: { key: [subscriber], time: start, window: month, use: units, grant: 1500, rollover: 1, thresholds: [80, 100] }
    routes: { out: price, thresholds: notify }
  - { name: price, script: price.weir }
  - encode: csv
  - write: out
  - { name: notify, encode: csv }
  - { name: alerts, write: alerts }
`

const bundlePrice = `func consume(r Allowance) {
	route(Priced{subscriber: r.subscriber, window_start: r.window_start, id: r.id, included: r.included, excess: r.excess, charge: decimal(r.excess) * 0.02})
}
`

// months is a number for each of a subscriber's two.
type months [2]int

// measureAllowance runs the main job and one with a bundle for each subscriber, in turns.
func measureAllowance(ctx context.Context, o options, scratch string) error {
	source, err := generateOnce(scratch, workload.Size{Records: o.records, Files: usualFiles, Prefixes: prefixes, Seed: 1})
	if err != nil {
		return err
	}
	used, err := writeUsage(filepath.Join(scratch, "usage"), o.records)
	if err != nil {
		return err
	}
	calls := rating{o.weir, o.workflow, source, filepath.Join(scratch, "calls")}
	compared, err := calls.alternate(ctx, o.runs, func() (usage, error) {
		return runBundles(ctx, o.weir, filepath.Join(scratch, "bundles"), used)
	})
	if err != nil {
		return err
	}
	fmt.Printf("the main job: %s\n%d records over %d allowances: %s; every total was checked\n", compared.main, o.records, len(used), compared)
	return nil
}

// writeUsage spreads records evenly over October and November, and returns what each subscriber has used.
func writeUsage(dir string, records int) (used []months, err error) {
	used = make([]months, records/recordsPerSubscriber)
	random := rand.New(rand.NewPCG(1, 0))
	october := time.Date(2025, time.October, 1, 0, 0, 0, 0, time.UTC)
	step := october.AddDate(0, 2, 0).Sub(october) / time.Duration(records)
	err = os.Mkdir(dir, 0o777)
	for file := 0; err == nil && file < usualFiles; file++ {
		content := []byte("id,subscriber,start,units\n")
		for i := file * records / usualFiles; i < (file+1)*records/usualFiles; i++ {
			subscriber, units := random.IntN(len(used)), 1+random.IntN(500)
			at := october.Add(time.Duration(i) * step)
			used[subscriber][at.Month()-time.October] += units
			content = fmt.Appendf(content, "session-%09d,%d,%s,%d\n", i, subscriber, at.Format(time.RFC3339), units)
		}
		err = os.WriteFile(filepath.Join(dir, fmt.Sprintf("usage-%02d.csv", file)), content, 0o666)
	}
	return used, err
}

func runBundles(ctx context.Context, weir, dir string, used []months) (usage, error) {
	err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o777),
		os.WriteFile(filepath.Join(dir, "workflow.yaml"), []byte(bundleWorkflow), 0o666), os.WriteFile(filepath.Join(dir, "price.weir"), []byte(bundlePrice), 0o666))
	if err != nil {
		return usage{}, err
	}
	took, err := measure(ctx, dir, "log", []string{weir, "run", "."})
	if err != nil {
		return usage{}, err
	}
	return took, checkBundles(filepath.Join(dir, "out"), used)
}

func checkBundles(dir string, used []months) error {
	included, excess := make([]months, len(used)), make([]months, len(used))
	err := workload.EachOutput(dir, func(cells []string) error {
		var numbers [3]int
		for i, cell := range []string{cells[0], cells[3], cells[4]} {
			var err error
			if numbers[i], err = strconv.Atoi(cell); err != nil {
				return err
			}
		}
		month := 0
		if cells[1] >= "2025-11" {
			month = 1
		}
		included[numbers[0]][month] += numbers[1]
		excess[numbers[0]][month] += numbers[2]
		return nil
	})
	for i := 0; err == nil && i < len(used); i++ {
		november := monthlyGrant
		if used[i][0] > 0 {
			november += max(monthlyGrant-used[i][0], 0)
		}
		want := months{min(used[i][0], monthlyGrant), min(used[i][1], november)}
		if included[i] != want || excess[i] != (months{used[i][0] - want[0], used[i][1] - want[1]}) {
			err = fmt.Errorf("subscriber %d has used %v, of which %v is included and %v excess", i, used[i], included[i], excess[i])
		}
	}
	return err
}
