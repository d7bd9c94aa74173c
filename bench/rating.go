package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir/weir/bench/workload"
)

// rating is the rate-calls job on one workload, in folders of its own.
type rating struct {
	weir, workflow, source, dir string
}

func (r rating) command(verb, deck string) []string {
	return []string{r.weir, verb, r.workflow, "--var", "in=" + r.source + "/in", "--var", "rates=" + filepath.Join(r.source, deck), "--var", "out=out"}
}

// afresh rates the workload from empty state.
func (r rating) afresh(ctx context.Context, deck string) (usage, error) {
	if err := errors.Join(os.RemoveAll(r.dir), os.Mkdir(r.dir, 0o777)); err != nil {
		return usage{}, err
	}
	return measure(ctx, r.dir, "log", r.command("run", deck))
}

// measureTrace runs the job with its trail and without, in turns, and then looks up a call of each kind.
func measureTrace(ctx context.Context, o options, scratch string) error {
	source, err := generateOnce(scratch, workload.Size{Records: o.records, Files: usualFiles, Prefixes: prefixes, Seed: 1})
	if err != nil {
		return err
	}
	with := rating{o.weir, o.workflow, source, filepath.Join(scratch, "with")}
	without := rating{o.weir, filepath.Join(scratch, "untraced"), source, filepath.Join(scratch, "without")}
	if err := copyWith(o.workflow, without.workflow, "trace: none\n"); err != nil {
		return err
	}
	var best [2]usage
	var stored [2]int64
	// The machine's speed drifts, so each run is compared with its neighbour.
	seconds, shares := [2]float64{}, []float64{}
	for turn := range 2 * o.runs {
		r := [2]rating{with, without}[turn%2]
		used, err := r.afresh(ctx, "rates.csv")
		size, sizeErr := storedBytes(filepath.Join(r.dir, ".weir"))
		if err := errors.Join(err, sizeErr, workload.Check(source, filepath.Join(r.dir, "out"), false)); err != nil {
			return err
		}
		best[turn%2], stored[turn%2] = best[turn%2].with(used), size
		seconds[turn%2] = used.Elapsed.Seconds()
		if turn%2 == 1 {
			shares = append(shares, 100*(1-seconds[1]/seconds[0]))
		}
	}
	slices.Sort(shares)
	fmt.Printf("with the trail: %s; without: %s\nthe trail takes %.0f%% of the run's time (from %.0f to %.0f%%), and %.1f bytes a record\n",
		best[0], best[1], shares[len(shares)/2], shares[0], shares[len(shares)-1], float64(stored[0]-stored[1])/float64(o.records))
	return timeTraces(ctx, with)
}

// copyWith copies a workflow, and adds a line to it.
func copyWith(from, to, line string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	path := filepath.Join(to, "workflow.yaml")
	content, err := os.ReadFile(path)
	return errors.Join(err, os.WriteFile(path, append(content, line...), 0o666))
}

func timeTraces(ctx context.Context, r rating) error {
	keys, err := workload.Examples(r.source)
	for _, end := range []string{"delivered", "filtered", "duplicate", "rejected"} {
		command := exec.CommandContext(ctx, r.weir, "trace", keys[end], "--json")
		start := time.Now()
		command.Dir = r.dir
		said, traceErr := command.Output()
		if err = errors.Join(err, traceErr); err != nil || !bytes.Contains(said, []byte(`"end":"`+end+`"`)) {
			return errors.Join(err, fmt.Errorf("the trace of %s is not %s: %s", keys[end], end, said))
		}
		fmt.Printf("tracing a call, %s: %d ms\n", end, time.Since(start).Milliseconds())
	}
	return nil
}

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

// storedBytes adds up the files of a data folder.
func storedBytes(dir string) (size int64, _ error) {
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size, err
}
