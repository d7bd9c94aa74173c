// Command bench runs the rate-calls job in weir and in the tools that a user would
// otherwise pick, checks every result, and compares time and memory. It knows weir
// only by its command line.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

const (
	usualFiles = 20
	prefixes   = 20_000
	// slowRecords is the most that the slow peers are given. Miller needs about
	// 4 GB for each million.
	slowRecords = 200_000
)

type options struct {
	weir, workflow string
	before         string
	records, runs  int
	cluster        bool
}

// benchmarks are given a folder of their own.
var benchmarks = map[string]func(ctx context.Context, o options, scratch string) error{
	"aggregates": measureAggregates,
	"allowance":  measureAllowance,
	"diameter":   measureDiameter,
	"distinct":   measureDistinct,
	"ecs":        measureECS,
	"find":       measureFind,
	"keys":       measureKeys,
	"match":      measureMatch,
	"rate-calls": compare,
	"realtime":   measureRealtime,
	"rerate":     measureRerate,
	"scale":      measureScale,
	"trace":      measureTrace,
	"watch":      measureWatch,
	"workflows":  measureWorkflows,
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == launchCommand {
		exitOn(launch(os.Args[2:]))
		return
	}
	var o options
	flag.StringVar(&o.weir, "weir", "bin/weir", "the weir binary")
	flag.StringVar(&o.workflow, "workflow", "examples/rate-calls", "the folder of the rate-calls workflow")
	flag.StringVar(&o.before, "before", "", "the absolute path of another weir binary, for the job workflows to compare with")
	flag.IntVar(&o.records, "records", 2_000_000, "input records in all")
	flag.IntVar(&o.runs, "runs", 3, "runs of each tool, of which the fastest counts")
	flag.BoolVar(&o.cluster, "cluster", true, "also run weir as a cluster, which needs what make cluster does")
	job := flag.String("job", "rate-calls", "what to measure: "+strings.Join(slices.Sorted(maps.Keys(benchmarks)), ", "))
	flag.Parse()
	exitOn(run(*job, o))
}

func run(job string, o options) (err error) {
	work, known := benchmarks[job]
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
