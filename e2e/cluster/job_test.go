//go:build cluster

package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/pkg/client"
)

// job is a stack, with the example's workflow and a generated workload for it to rate.
type job struct {
	*testing.T
	*local.Stack
	api *client.Client
	// dir holds the workflow, and the workload, whose files are fed to the stack's in folder.
	dir, in, out string
	unfed        []string
	expected     workload.Counts
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newJob(t *testing.T, files int) *job {
	servers, err := sharedServers()
	must(t, err)
	return newJobOn(t, servers, files, local.StackOptions{})
}

func newJobOn(t *testing.T, servers local.Servers, files int, options local.StackOptions) *job {
	options.Weir, options.Env = program, append(options.Env, "GORACE=atexit_sleep_ms=0 halt_on_error=1", "WEIR_KAFKA_PARTITIONS=6")
	stack, err := local.NewStack(t.Context(), t.TempDir(), servers, options)
	must(t, err)
	token, err := os.ReadFile(stack.TokenFile)
	must(t, err)
	j := &job{
		T: t, Stack: stack, api: &client.Client{Server: stack.Server, Token: string(token)},
		dir: t.TempDir(), in: filepath.Join(stack.DataDir, "in"), out: filepath.Join(stack.DataDir, "out"),
	}
	t.Cleanup(j.end)
	generated, err := workloadOf(files)
	j.must(err)
	j.must(os.CopyFS(j.dir, os.DirFS(generated)))
	j.expected, err = workload.Expected(j.dir)
	j.must(err)
	j.unfed, err = filepath.Glob(j.path("in/*"))
	j.must(err)
	for _, name := range []string{"workflow.yaml", "rate.weir"} {
		content, err := os.ReadFile(filepath.Join("../../examples/rate-calls", name))
		j.must(err)
		j.must(os.WriteFile(j.path(name), content, 0o666))
	}
	return j
}

func (j *job) end() {
	j.Kill()
	for _, service := range j.Replicas(local.Services...) {
		if strings.Contains(service.Log(), "DATA RACE") || strings.Contains(service.Log(), "\npanic: ") {
			j.Errorf("%s:\n%s", service.Name, service.Log())
		} else if j.Failed() {
			j.Logf("%s:\n%s", service.Name, service.LogTail(15))
		}
	}
}

func (j *job) must(err error) { j.Helper(); must(j.T, err) }

func (j *job) path(name string) string { return filepath.Join(j.dir, name) }

func (j *job) edit(name, from, to string) {
	j.Helper()
	content, err := os.ReadFile(j.path(name))
	j.must(err)
	if !bytes.Contains(content, []byte(from)) {
		j.Fatalf("%s does not hold %q", name, from)
	}
	j.must(os.WriteFile(j.path(name), bytes.Replace(content, []byte(from), []byte(to), 1), 0o666))
}

func (j *job) up(scale map[string]int) { j.Helper(); j.must(j.Up(j.Context(), scale)) }

func (j *job) add(name string, env ...string) *local.Service {
	j.Helper()
	service, err := j.Add(name, env...)
	j.must(err)
	return service
}

// weir runs a command that must succeed, and returns its output.
func (j *job) weir(args ...string) []byte {
	j.Helper()
	ctx, cancel := context.WithTimeout(j.Context(), *hangTimeout)
	defer cancel()
	var stderr strings.Builder
	command := j.Command(ctx, args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		j.Fatalf("weir %s: %v\n%s%s", args, err, stdout, &stderr)
	}
	return stdout
}

func (j *job) run(args ...string) (run client.Run) {
	j.Helper()
	j.must(json.Unmarshal(j.weir(append(args, "--json")...), &run))
	return run
}

// start deploys the workflow, and starts it with --wait or --watch.
func (j *job) start(flag string) client.Run {
	j.Helper()
	j.weir("deploy", j.dir)
	return j.run("start", "rate-calls", "--var", "in="+j.in, "--var", "out="+j.out, flag)
}

// feed moves more of the workload into the in folder, as files that have settled.
func (j *job) feed(files int) {
	j.Helper()
	for _, path := range j.unfed[:min(files, len(j.unfed))] {
		j.must(os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		j.must(os.Rename(path, filepath.Join(j.in, filepath.Base(path))))
		j.unfed = j.unfed[1:]
	}
}

// await waits until check finds nothing wrong.
func (j *job) await(check func() error) {
	j.Helper()
	for start := time.Now(); ; scenario.Pause(start) {
		if err := check(); err == nil {
			return
		} else if time.Since(start) > *hangTimeout {
			j.Fatal(err)
		}
	}
}

// awaitEvenGroup waits until each processor has its share of the partitions.
func (j *job) awaitEvenGroup(share int) {
	j.Helper()
	for _, processor := range j.Replicas("processor") {
		j.await(func() error {
			log := processor.Log()
			return unless(strings.HasPrefix(log[max(strings.LastIndex(log, `"partitions":`), 0):], fmt.Sprint(`"partitions":`, share)), "the group is not even yet")
		})
	}
}

func unless(right bool, format string, args ...any) error {
	if right {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// audited adds up the audit, and lists the sources in it.
func (j *job) audited() (sum client.Balance, sources []string, err error) {
	for audit, err := range j.api.Audits(j.Context(), client.AuditQuery{}) {
		if err != nil {
			return sum, nil, err
		}
		b := audit.Balance.Total
		sum = client.Balance{
			In: sum.In + b.In, Out: sum.Out + b.Out, Filtered: sum.Filtered + b.Filtered, Duplicates: sum.Duplicates + b.Duplicates,
			Errors: sum.Errors + b.Errors, Deferred: sum.Deferred + b.Deferred - b.Resumed,
		}
		sources = append(sources, audit.Source)
	}
	return sum, sources, nil
}

// batches returns the sources that have a batch under way.
func (j *job) batches() (open []client.Source, _ error) {
	for source, err := range j.api.Sources(j.Context(), client.SourceQuery{}) {
		if err != nil {
			return nil, err
		} else if source.TxnID != 0 {
			open = append(open, source)
		}
	}
	return open, nil
}

// awaitIdle waits until all that was fed has been delivered and disposed of.
func (j *job) awaitIdle() {
	j.Helper()
	j.await(j.checkIdle)
}

func (j *job) checkIdle() error {
	fed, err := filepath.Glob(filepath.Join(j.in, "*"))
	j.must(err)
	sum, sources, err := j.audited()
	batches, batchesErr := j.batches()
	left := slices.DeleteFunc(fed, func(path string) bool { return slices.Contains(sources, path) })
	return unless(err == nil && batchesErr == nil && len(left)+len(batches) == 0 && sum.Deferred == 0,
		"not done: %v; under way: %+v; balance: %+v; %v, %v", left, batches, sum, err, batchesErr)
}

// finish feeds the rest to a run that watches, and checks it all, before and after the replay.
func (j *job) finish() {
	j.Helper()
	j.feed(len(j.unfed))
	j.awaitIdle()
	j.check(false)
	j.replay()
}

func (j *job) replay() {
	j.Helper()
	j.weir("ecs", "replay", "--code", "NO_RATE", "--var", "rates="+j.path("rates-fixed.csv"))
	j.check(true)
}

// check checks that every call is accounted for once, in the output, the audit and ECS.
func (j *job) check(replayed bool) {
	j.Helper()
	j.must(workload.Check(j.dir, j.out, replayed))
	j.weir("audit")
	e := j.expected
	want, waiting := client.Balance{In: int64(e.In), Out: int64(e.Out), Filtered: int64(e.Filtered), Duplicates: int64(e.Duplicates), Errors: int64(e.Errors)}, e.Errors
	if replayed {
		want.In = want.In + want.Errors
		want.Out = want.Out + want.Errors
		waiting = 0
	}
	if sum, _, err := j.audited(); sum != want {
		j.Errorf("the audit adds up to %+v, not %+v: %v", sum, want, err)
	}
	if entries := bytes.Count(j.weir("ecs", "list"), []byte("\n")); entries != waiting {
		j.Errorf("ECS holds %d entries, not %d", entries, waiting)
	}
	for _, dir := range []string{j.out, j.staging()} {
		if hidden, _ := filepath.Glob(filepath.Join(dir, ".*.tmp")); len(hidden) > 0 {
			j.Errorf("hidden files remain: %v", hidden)
		}
	}
}

// metric adds up the series of a service whose lines start with a name and hold a label.
func (j *job) metric(service *local.Service, name, label string) (sum float64) {
	j.Helper()
	page, err := service.Get(j.Context(), "/metrics")
	j.must(err)
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, name+"{") && strings.Contains(line, label) {
			var value float64
			_, err := fmt.Sscan(line[strings.LastIndex(line, " "):], &value)
			j.must(err)
			sum += value
		}
	}
	return sum
}

// staging returns the folder in which output waits for its commit.
func (j *job) staging() string {
	return filepath.Join(filepath.Dir(j.out), ".weir-"+filepath.Base(j.out))
}
