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

const openAggregates = 1_000_000

const sessionsWorkflow = `name: sessions
types:
  Partial: { session: int, user: string, time: time, octets: int }
agents:
  - disk: { dir: in, renamed_when_complete: true }
  - decode: { format: csv, type: Partial }
  - aggregate:
      key: [session]
      time: time
      grace: 30000d
      fields: { partials: count, octets: sum(octets), user: first(user), ended: max(time) }
  - encode: csv
  - write: out
`

// measureAggregates opens a million aggregates, adds a partial to each, and closes them, by turns with the main job on as many records.
func measureAggregates(ctx context.Context, o options, scratch string) error {
	weir, err := newWeir(o.weir, o.workflow)
	if err != nil {
		return err
	}
	main := &contender{name: "the main job", tool: weir, size: workload.Size{Records: openAggregates, Files: usualFiles, Prefixes: prefixes, Seed: 1}}
	var best [3]usage
	for range o.runs {
		if err := takeTurns(ctx, scratch, []*contender{main}, 1); err != nil {
			return err
		}
		steps, err := runSessions(ctx, o.weir, filepath.Join(scratch, "sessions"))
		if err != nil {
			return err
		}
		for i, used := range steps {
			best[i] = best[i].with(used)
		}
	}
	fmt.Printf("the main job on 1,000,000 records: %s\n", main.best)
	for i, title := range []string{"opening 1,000,000 aggregates", "adding a partial to each", "closing all"} {
		fmt.Printf("%s: %s\n", title, best[i].beside(main.best))
	}
	fmt.Println("every total was checked")
	return nil
}

// runSessions takes the three steps on fresh state.
func runSessions(ctx context.Context, weir, dir string) (steps [3]usage, err error) {
	in := filepath.Join(dir, "in")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(in, 0o777), os.WriteFile(filepath.Join(dir, "workflow.yaml"), []byte(sessionsWorkflow), 0o666)); err != nil {
		return steps, err
	}
	for round := range 2 {
		if err := writePartials(in, round); err != nil {
			return steps, err
		}
		if steps[round], err = measure(ctx, dir, "log", []string{weir, "run", "."}); err != nil {
			return steps, err
		}
	}
	if steps[2], err = measure(ctx, dir, "log", []string{weir, "aggregates", "flush", "sessions"}); err != nil {
		return steps, err
	}
	return steps, checkSessions(filepath.Join(dir, "out"))
}

func writePartials(dir string, round int) (err error) {
	for file := 0; err == nil && file < usualFiles; file++ {
		content := []byte("session,user,time,octets\n")
		for session := file; session < openAggregates; session += usualFiles {
			content = fmt.Appendf(content, "%d,user-%d,2026-03-27T09:1%d:04Z,%d\n", session, session%50_000, round, session+round)
		}
		err = os.WriteFile(filepath.Join(dir, fmt.Sprint(round, "-", file, ".csv")), content, 0o666)
	}
	return err
}

func checkSessions(dir string) error {
	seen, rows := make([]bool, openAggregates), 0
	err := workload.EachOutput(dir, func(cells []string) error {
		session, err := strconv.Atoi(cells[0])
		if err != nil || session >= len(seen) || seen[session] || cells[1] != "2" || cells[2] != strconv.Itoa(2*session+1) {
			return fmt.Errorf("a wrong or repeated total: %s", cells)
		}
		seen[session], rows = true, rows+1
		return nil
	})
	if err == nil && rows != openAggregates {
		return fmt.Errorf("only %d aggregates came out", rows)
	}
	return err
}
