// Command bench runs the rate-calls job in weir and in the tools that a user would
// otherwise pick, checks every result, and compares time and memory. It knows weir
// only by its command line.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/weir/weir/bench/workload"
)

const (
	usualFiles = 20
	largeFiles = usualFiles / 10
	prefixes   = 20_000
	// slowRecords is the most that the slow peers are given. Miller needs about
	// 4 GB for each million.
	slowRecords = 200_000
)

type options struct {
	weir, workflow string
	records, runs  int
	cluster        bool
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == launchCommand {
		exitOn(launch(os.Args[2:]))
		return
	}
	var o options
	flag.StringVar(&o.weir, "weir", "bin/weir", "the weir binary")
	flag.StringVar(&o.workflow, "workflow", "examples/rate-calls", "the folder of the rate-calls workflow")
	flag.IntVar(&o.records, "records", 2_000_000, "input records in all")
	flag.IntVar(&o.runs, "runs", 3, "runs of each tool, of which the fastest counts")
	flag.BoolVar(&o.cluster, "cluster", true, "also run weir as a cluster, which needs what make cluster does")
	job := flag.String("job", "rate-calls", "what to measure: rate-calls, trace, rerate, ecs, realtime or aggregates")
	flag.Parse()
	exitOn(run(*job, o))
}

func run(job string, o options) (err error) {
	work, known := map[string]func(context.Context, options, string) error{
		"rate-calls": compare, "ecs": measureECS, "realtime": measureRealtime, "aggregates": measureAggregates,
		"trace": measureTrace, "rerate": measureRerate,
	}[job]
	if !known {
		return fmt.Errorf("there is no job %q", job)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt) // so that scratch is removed
	defer stop()
	var weirErr error
	o.weir, weirErr = filepath.Abs(o.weir)
	if o.workflow, err = filepath.Abs(o.workflow); err != nil || weirErr != nil {
		return errors.Join(err, weirErr)
	}
	scratch, err := os.MkdirTemp("", "weir-bench-")
	if err != nil {
		return err
	}
	return errors.Join(work(ctx, o, scratch), os.RemoveAll(scratch))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// trial is one tool on one workload.
type trial struct {
	name string
	tool tool
	// cluster is set in place of tool.
	cluster *cluster
	size    workload.Size
	best    usage
}

func compare(ctx context.Context, o options, scratch string) error {
	trials, skipped, err := plan(o)
	if err != nil {
		return err
	}
	// The tools take turns, so that a busy spell of the machine falls on all of them.
	for run := 1; run <= o.runs; run++ {
		for _, t := range trials {
			used, err := t.run(ctx, scratch)
			if err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			fmt.Fprintf(os.Stderr, "run %d of %d: %s took %.2f s\n", run, o.runs, t.name, used.Elapsed.Seconds())
			t.best = t.best.with(used)
		}
	}
	return report(os.Stdout, trials, skipped)
}

// plan returns the trials, weir's first, and the names of the peers that are not installed.
func plan(o options) (trials []*trial, skipped []string, err error) {
	if o.runs < 1 {
		return nil, nil, errors.New("-runs must be at least 1")
	}
	weir, err := newWeir(o.weir, o.workflow)
	if err != nil {
		return nil, nil, err
	}
	usual := workload.Size{Records: o.records, Files: usualFiles, Prefixes: prefixes, Seed: 1}
	large, small := usual, usual
	large.Files, small.Records = largeFiles, min(o.records, slowRecords)
	trials = []*trial{{name: "weir", tool: weir, size: usual}, {name: "weir, large files", tool: weir, size: large}}
	if o.cluster {
		trials = append(trials, &trial{name: "weir, cluster", cluster: &cluster{weir: o.weir, workflow: o.workflow}, size: usual})
	}
	for _, peer := range []*trial{
		{name: "DuckDB", tool: duckDB, size: usual},
		{name: "Miller", tool: miller, size: small},
		{name: "Benthos", tool: benthos, size: small},
	} {
		if _, err := exec.LookPath(peer.tool.program); err != nil {
			skipped = append(skipped, fmt.Sprintf("%s (%s)", peer.name, peer.tool.program))
		} else {
			trials = append(trials, peer)
		}
	}
	return trials, skipped, nil
}

// run does the job once, on fresh state, and checks the result.
func (t *trial) run(ctx context.Context, scratch string) (_ usage, err error) {
	source, err := generateOnce(scratch, t.size)
	if err != nil {
		return usage{}, err
	}
	dir := filepath.Join(scratch, "run")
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
	// weir waits for new files to settle, and no tool should pay for writing them to disk.
	earlier := time.Now().Add(-time.Hour)
	return dir, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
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
