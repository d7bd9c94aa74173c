package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/weir/weir/bench/workload"
)

const matchWorkflow = `name: check
types:
  Ours: { id: int, callee: string, start: time, seconds: int, cost: decimal(4) }
  Theirs: { id: int, callee: int, start: time, seconds: int, cost: decimal(4) }
agents:
  - { name: switch, disk: { dir: ../ours, renamed_when_complete: true } }
  - { name: ours, decode: { format: csv, type: Ours } }
  - { name: supplier, disk: { dir: ../theirs, renamed_when_complete: true } }
  - { name: theirs, decode: { format: csv, type: Theirs } }
  - match: { left: ours, right: theirs, key: [callee], time: start, within: 5s, wait: 45d, compare: { seconds: 1, cost: 0.0001 } }
    routes: { same: agreed, different: disputed, only_left: disputed, only_right: disputed }
  - { name: agreed, encode: csv }
  - { name: same, write: same }
  - { name: disputed, encode: csv }
  - { name: disputes, write: disputes }
`

// Of each hundred calls, the supplier has one with more seconds, and one with another number.
const (
	longerCall = 1
	otherCall  = 2
)

// measureMatch runs the main job and a match of as many records, half on each side, in turns.
func measureMatch(ctx context.Context, o options, scratch string) error {
	source, err := generateOnce(scratch, workload.Size{Records: o.records, Files: usualFiles, Prefixes: prefixes, Seed: 1})
	if err != nil {
		return err
	}
	perSide := o.records / 2
	if err := writeSides(scratch, perSide); err != nil {
		return err
	}
	calls := rating{o.weir, o.workflow, source, filepath.Join(scratch, "calls")}
	compared, err := calls.alternate(ctx, o.runs, func() (usage, error) {
		return runMatch(ctx, o.weir, filepath.Join(scratch, "check"), perSide)
	})
	if err != nil {
		return err
	}
	fmt.Printf("the main job: %s\n%d records on each side, run and flush: %s; every result was checked\n", compared.main, perSide, compared)
	return nil
}

// writeSides spreads calls over a month. A fifth go to one number, but never so close together that a pair is in doubt.
func writeSides(dir string, calls int) error {
	random := rand.New(rand.NewPCG(1, 0))
	october := time.Date(2025, time.October, 1, 0, 0, 0, 0, time.UTC)
	const header, files = "id,callee,start,seconds,cost\n", usualFiles / 2
	err := errors.Join(os.Mkdir(filepath.Join(dir, "ours"), 0o777), os.Mkdir(filepath.Join(dir, "theirs"), 0o777))
	for file := 0; err == nil && file < files; file++ {
		ours, theirs := []byte(header), []byte(header)
		for id := file * calls / files; id < (file+1)*calls/files; id++ {
			callee, seconds := 442070000000+random.IntN(100_000)*10+id%10, 1+random.IntN(600)
			if id%5 == 0 {
				callee = 448000000000
			}
			start := october.Add(time.Duration(id) * 2600 * time.Millisecond)
			ours = appendCall(ours, id, callee, start, seconds)
			switch id % 100 {
			case longerCall:
				seconds += 30
			case otherCall:
				callee += 1e9
			}
			theirs = appendCall(theirs, id, callee, start.Add(time.Duration(random.IntN(7)-3)*time.Second), seconds)
		}
		name := fmt.Sprintf("calls-%02d.csv", file)
		err = errors.Join(os.WriteFile(filepath.Join(dir, "ours", name), ours, 0o666), os.WriteFile(filepath.Join(dir, "theirs", name), theirs, 0o666))
	}
	return err
}

func appendCall(dst []byte, id, callee int, start time.Time, seconds int) []byte {
	return fmt.Appendf(dst, "%d,%d,%s,%d,0.%04d\n", id, callee, start.Format(time.RFC3339), seconds, 3*seconds)
}

func runMatch(ctx context.Context, weir, dir string, calls int) (both usage, _ error) {
	err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o777), os.WriteFile(filepath.Join(dir, "workflow.yaml"), []byte(matchWorkflow), 0o666))
	if err != nil {
		return both, err
	}
	for _, command := range [][]string{{weir, "run", "."}, {weir, "aggregates", "flush", "check"}} {
		took, err := measure(ctx, dir, "log", command)
		if err != nil {
			return both, err
		}
		both = usage{both.Elapsed + took.Elapsed, max(both.PeakBytes, took.PeakBytes)}
	}
	return both, checkMatch(dir, calls)
}

func checkMatch(dir string, calls int) error {
	// missing holds the folder of each result that is still to be found, by the IDs of its two sides.
	missing := map[[2]string]string{}
	for i := range calls {
		switch id := fmt.Sprint(i); i % 100 {
		case longerCall:
			missing[[2]string{id, id}] = "disputes"
		case otherCall:
			missing[[2]string{id, ""}] = "disputes"
			missing[[2]string{"", id}] = "disputes"
		default:
			missing[[2]string{id, id}] = "same"
		}
	}
	for _, folder := range []string{"same", "disputes"} {
		err := workload.EachOutput(filepath.Join(dir, folder), func(cells []string) error {
			ids := [2]string{cells[0], cells[len(cells)/2]}
			if missing[ids] != folder {
				return fmt.Errorf("%s should not have %v", folder, cells)
			}
			delete(missing, ids)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%d results are missing", len(missing))
	}
	return nil
}
