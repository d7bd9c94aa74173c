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

// measureAggregates opens a million aggregates, adds a partial to each, and closes them.
func measureAggregates(ctx context.Context, o options, scratch string) error {
	if err := errors.Join(os.Mkdir(filepath.Join(scratch, "in"), 0o777), os.WriteFile(filepath.Join(scratch, "workflow.yaml"), []byte(sessionsWorkflow), 0o666)); err != nil {
		return err
	}
	for round, title := range []string{"opening 1,000,000 aggregates", "adding a partial to each"} {
		if err := writePartials(filepath.Join(scratch, "in"), round); err != nil {
			return err
		}
		used, err := measure(ctx, scratch, "log", []string{o.weir, "run", "."})
		if err != nil {
			return err
		}
		fmt.Printf("%s: %s\n", title, used)
	}
	used, err := measure(ctx, scratch, "log", []string{o.weir, "aggregates", "flush", "sessions"})
	if err == nil {
		err = checkSessions(filepath.Join(scratch, "out"))
	}
	if err == nil {
		fmt.Printf("closing all: %s; every total was checked\n", used)
	}
	return err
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
