package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/weir/weir/bench/workload"
)

const smallFileRecords = 100

const keysWorkflow = `name: keys
types:
  Event: { id: int }
agents:
  - disk: { dir: in, renamed_when_complete: true }
  - decode: { format: csv, type: Event }
  - dedupe: { key: [id], window: 30d }
  - encode: csv
  - write: out
`

// measureScale shows what more records, more files and more stored keys cost.
func measureScale(ctx context.Context, o options, scratch string) error {
	weir, err := newWeir(o.weir, o.workflow)
	if err != nil {
		return err
	}
	of := func(name string, records, files int) *contender {
		return &contender{name: name, tool: weir, size: workload.Size{Records: records, Files: files, Prefixes: prefixes, Seed: 1}}
	}
	for _, pair := range [][]*contender{
		{of("usual files", o.records/2, usualFiles), of("small files", o.records/2, o.records/2/smallFileRecords)},
		{of("usual records", o.records, usualFiles), of("ten times", 10*o.records, 10*usualFiles)},
	} {
		if err := takeTurns(ctx, scratch, pair, o.runs); err != nil {
			return err
		}
		if err := report(os.Stdout, pair, nil); err != nil {
			return err
		}
		fmt.Printf("%s: %s as %s\n\n", pair[1].name, pair[1].best.beside(pair[0].best), pair[0].name)
	}
	return measureStart(ctx, o.weir, filepath.Join(scratch, "keys"), 10*o.records)
}

// measureStart stores keys, and then times a whole run on a few records, half of which are among them.
func measureStart(ctx context.Context, weir, dir string, keys int) error {
	in := filepath.Join(dir, "in")
	if err := errors.Join(os.MkdirAll(in, 0o777), os.WriteFile(filepath.Join(dir, "workflow.yaml"), []byte(keysWorkflow), 0o666)); err != nil {
		return err
	}
	run := func(title string, want workload.Counts) error {
		used, err := measure(ctx, dir, "report.json", []string{weir, "run", ".", "--json"})
		if err != nil {
			return err
		}
		printed, err := os.ReadFile(filepath.Join(dir, "report.json"))
		var got workload.Counts
		if err != nil || json.Unmarshal(printed, &got) != nil || got != want {
			return errors.Join(err, fmt.Errorf("expected the counts %+v, but the run printed %s", want, printed))
		}
		fmt.Printf("%s: %.2f s, %d MB\n", title, used.Elapsed.Seconds(), used.PeakBytes/1e6)
		return nil
	}
	perFile := keys / usualFiles
	keys = perFile * usualFiles
	for from := 0; from < keys; from += perFile {
		if err := writeIDs(in, from, perFile); err != nil {
			return err
		}
	}
	if err := run(fmt.Sprintf("storing %d keys", keys), workload.Counts{In: keys, Out: keys}); err != nil {
		return err
	}
	const half = smallFileRecords / 2
	if err := writeIDs(in, keys-half, 2*half); err != nil {
		return err
	}
	return run(fmt.Sprintf("a run of %d records after that", 2*half), workload.Counts{In: 2 * half, Out: half, Duplicates: half})
}

func writeIDs(dir string, from, count int) error {
	content := []byte("id\n")
	for id := range count {
		content = fmt.Appendln(content, from+id)
	}
	return os.WriteFile(filepath.Join(dir, fmt.Sprint(from, "+", count, ".csv")), content, 0o666)
}
