package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/bench/workload"
)

// variant is a workflow other than the main one, on the same calls.
type variant struct {
	name string
	// prepare writes its input to dir, and returns the arguments of its run.
	prepare func(source, dir string) ([]string, error)
	check   func(source, out string) error
}

// measureWorkflows shows that the main job's speed is not its own. With -before, it runs another weir by turns.
func measureWorkflows(ctx context.Context, o options, scratch string) error {
	source, err := generateOnce(scratch, workload.Size{Records: o.records, Files: usualFiles, Prefixes: prefixes, Seed: 1})
	if err != nil {
		return err
	}
	for _, v := range []variant{{
		name:    "rate-calls on JSON",
		prepare: func(source, dir string) ([]string, error) { return prepareJSON(o.workflow, source, dir) },
		check:   func(source, out string) error { return workload.Check(source, out, false) },
	}, {
		name: "voip-reseller",
		prepare: func(source, dir string) ([]string, error) {
			return prepareReseller(filepath.Join(filepath.Dir(o.workflow), "voip-reseller"), source, dir)
		},
		check: workload.CheckResold,
	}} {
		if err := v.measure(ctx, o, source, filepath.Join(scratch, "variant")); err != nil {
			return fmt.Errorf("%s: %w", v.name, err)
		}
	}
	return nil
}

func (v variant) measure(ctx context.Context, o options, source, dir string) (err error) {
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	args, err := v.prepare(source, dir)
	if err != nil {
		return err
	}
	if err := settle(dir); err != nil {
		return err
	}
	programs := []string{o.weir}
	if o.before != "" {
		programs = append(programs, o.before)
	}
	best := make([]usage, len(programs))
	for turn := range o.runs * len(programs) {
		i, work := turn%len(programs), filepath.Join(dir, "work")
		if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o777)); err != nil {
			return err
		}
		used, err := measure(ctx, work, "log", append([]string{programs[i], "run", "--var", "out=out"}, args...))
		if err := errors.Join(err, v.check(source, filepath.Join(work, "out"))); err != nil {
			return err
		}
		best[i] = best[i].with(used)
	}
	fmt.Printf("%s, %d records: %s, or %.0f a second; every output was checked\n", v.name, o.records, best[0], float64(o.records)/best[0].Elapsed.Seconds())
	if o.before != "" {
		fmt.Printf("  the other weir: %s, or %.2f times as long\n", best[1], best[1].Elapsed.Seconds()/best[0].Elapsed.Seconds())
	}
	return nil
}

// prepareJSON makes the main workflow read the calls as JSON lines.
func prepareJSON(workflow, source, dir string) ([]string, error) {
	copied, in := filepath.Join(dir, "workflow"), filepath.Join(dir, "in")
	if err := errors.Join(os.CopyFS(copied, os.DirFS(workflow)), workload.WriteJSON(source, in)); err != nil {
		return nil, err
	}
	path := filepath.Join(copied, "workflow.yaml")
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	changed := strings.NewReplacer(
		"*.csv", "*.jsonl",
		"format: asterisk", "format: jsonl, type: Asterisk",
		"\ntypes:\n", "\ntrace: uniqueid\ntypes:\n  Asterisk: "+workload.JSONType+"\n",
	).Replace(string(content))
	return []string{copied, "--var", "in=" + in, "--var", "rates=" + filepath.Join(source, "rates.csv")}, os.WriteFile(path, []byte(changed), 0o666)
}

// prepareReseller gives the example all the calls as those of its London PBX.
func prepareReseller(example, source, dir string) ([]string, error) {
	copied, in := filepath.Join(dir, "workflow"), filepath.Join(dir, "in")
	if err := errors.Join(os.CopyFS(copied, os.DirFS(example)), os.MkdirAll(filepath.Join(in, "new-york"), 0o777)); err != nil {
		return nil, err
	}
	err := errors.Join(os.CopyFS(filepath.Join(in, "london"), os.DirFS(filepath.Join(source, "in"))), workload.WriteResellerTables(copied))
	return []string{copied, "--var", "in=" + in}, err
}
