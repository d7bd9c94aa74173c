package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/weir/weir/bench/workload"
)

// contender is one tool on one workload.
type contender struct {
	name string
	tool tool
	// cluster is set in place of tool.
	cluster *cluster
	size    workload.Size
	best    usage
}

func compare(ctx context.Context, o options, scratch string) error {
	contenders, skipped, err := plan(o)
	if err != nil {
		return err
	}
	if err := takeTurns(ctx, scratch, contenders, o.runs); err != nil {
		return err
	}
	return report(os.Stdout, contenders, skipped)
}

// takeTurns lets a busy period of the machine fall on all contenders.
func takeTurns(ctx context.Context, scratch string, contenders []*contender, runs int) error {
	for run := 1; run <= runs; run++ {
		for _, t := range contenders {
			used, err := t.run(ctx, scratch)
			if err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			fmt.Fprintf(os.Stderr, "run %d of %d: %s took %.2f s\n", run, runs, t.name, used.Elapsed.Seconds())
			t.best = t.best.with(used)
		}
	}
	return nil
}

// plan returns the contenders, weir's first, and the names of the peers that are not installed.
func plan(o options) (contenders []*contender, skipped []string, err error) {
	if o.runs < 1 {
		return nil, nil, errors.New("-runs must be at least 1")
	}
	weir, err := newWeir(o.weir, o.workflow)
	if err != nil {
		return nil, nil, err
	}
	usual := workload.Size{Records: o.records, Files: usualFiles, Prefixes: prefixes, Seed: 1}
	single, small := usual, usual
	single.Files, small.Records = 1, min(o.records, slowRecords)
	contenders = []*contender{{name: "weir", tool: weir, size: usual}, {name: "weir, one file", tool: weir, size: single}}
	if o.cluster {
		contenders = append(contenders, &contender{name: "weir, cluster", cluster: &cluster{weir: o.weir, workflow: o.workflow}, size: usual})
	}
	for _, peer := range []*contender{
		{name: "weir, one core", tool: weir.onOneCore(), size: usual},
		{name: "weir, one file, one core", tool: weir.onOneCore(), size: single},
		{name: "only reading and writing", tool: copier, size: usual},
		{name: "ClickHouse", tool: clickHouse, size: usual},
		{name: "Polars", tool: polars, size: usual},
		{name: "DuckDB", tool: duckDB, size: usual},
		{name: "Miller", tool: miller, size: small},
		{name: "Benthos", tool: benthos, size: small},
	} {
		if !peer.tool.isInstalled() {
			skipped = append(skipped, fmt.Sprintf("%s (%s)", peer.name, cmp.Or(peer.tool.module, peer.tool.program)))
		} else {
			contenders = append(contenders, peer)
		}
	}
	return contenders, skipped, nil
}

// run does the job once, on fresh state, and checks the result.
func (t *contender) run(ctx context.Context, scratch string) (_ usage, err error) {
	source, err := generateOnce(scratch, t.size)
	if err != nil {
		return usage{}, err
	}
	// In a folder that an earlier run has delivered to, weir would refuse to deliver again.
	dir, err := os.MkdirTemp(scratch, "run-")
	if err != nil {
		return usage{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	err = errors.Join(
		os.MkdirAll(filepath.Join(dir, "out"), 0o755),
		os.Symlink(filepath.Join(source, "in"), filepath.Join(dir, "in")),
		os.Symlink(filepath.Join(source, "rates.csv"), filepath.Join(dir, "rates.csv")),
	)
	if err != nil {
		return usage{}, err
	}
	run := t.tool.run
	if t.cluster != nil {
		run = t.cluster.run
	}
	used, err := run(ctx, source, dir)
	return used, errors.Join(err, workload.Check(source, filepath.Join(dir, "out"), false))
}

func generateOnce(scratch string, size workload.Size) (dir string, err error) {
	dir = filepath.Join(scratch, fmt.Sprintf("%d-in-%d", size.Records, size.Files))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return dir, err
	}
	fmt.Fprintf(os.Stderr, "writing %d records in %d files\n", size.Records, size.Files)
	if err := workload.Generate(dir, size); err != nil {
		return "", err
	}
	return dir, settle(dir)
}

// settle ages and syncs all in a folder. weir waits for new files to settle, and no tool should pay for writing them to disk.
func settle(dir string) error {
	earlier := time.Now().Add(-time.Hour)
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, earlier, earlier), syncFile(path))
	})
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (t *contender) recordsPerSecond() float64 {
	return float64(t.size.Records) / t.best.Elapsed.Seconds()
}

// report prints a table that compares each contender with the first.
func report(w io.Writer, contenders []*contender, skipped []string) error {
	var text strings.Builder
	weir := contenders[0]
	fmt.Fprintln(&text, "tool\trecords\tfiles\tseconds\trecords/s\tpeak MB\tweir's speed\tweir's memory")
	for _, t := range contenders {
		peak, memory := "-", "-" // comparable only for one process and the same records
		if t.cluster == nil {
			peak = fmt.Sprintf("%.0f", float64(t.best.PeakBytes)/1e6)
		}
		if t.cluster == nil && t.size.Records == weir.size.Records {
			memory = fmt.Sprintf("%.2fx", float64(weir.best.PeakBytes)/float64(t.best.PeakBytes))
		}
		fmt.Fprintf(&text, "%s\t%d\t%d\t%.2f\t%.0f\t%s\t%.2fx\t%s\n", t.name, t.size.Records, t.size.Files,
			t.best.Elapsed.Seconds(), t.recordsPerSecond(), peak, weir.recordsPerSecond()/t.recordsPerSecond(), memory)
	}
	for _, t := range contenders {
		if t.cluster != nil {
			fmt.Fprintf(&text, "\nThe cluster has %.2f of one machine's throughput. Redis took %.1f bytes for each duplicate key, and %.1f s of CPU.",
				t.recordsPerSecond()/weir.recordsPerSecond(), t.cluster.bytesPerKey, t.cluster.redisCPU.Seconds())
		}
	}
	fmt.Fprintf(&text, "\nEvery output was checked. %s/%s, %d cores.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, name := range skipped {
		fmt.Fprintf(&text, "Skipped %s, which is not installed; see docs/reference/performance.md.\n", name)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, text.String())
	return errors.Join(err, table.Flush())
}
