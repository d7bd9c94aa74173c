package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/e2e/scenario"
)

var (
	runArgs    = []string{"run", "."}
	replayArgs = []string{"ecs", "replay", "--code", "NO_RATE", "--var", "rates=rates-fixed.csv"}
)

// job is a folder with the example's workflow, and a generated workload for it to rate.
type job struct {
	*testing.T
	dir      string
	expected workload.Counts
}

func newJob(t *testing.T, records, files int) *job {
	j := &job{T: t, dir: t.TempDir()}
	j.must(workload.Generate(j.dir, workload.Size{Records: records, Files: files, Prefixes: 200, Seed: 9}))
	j.must(scenario.Age(j.dir))
	for _, name := range []string{"workflow.yaml", "rate.weir"} {
		content, err := os.ReadFile(filepath.Join(exampleDir, name))
		j.must(err)
		j.must(os.WriteFile(j.path(name), content, 0o666))
	}
	j.edit("workflow.yaml", "in: samples", "in: in")
	var err error
	j.expected, err = workload.Expected(j.dir)
	j.must(err)
	if j.expected.Errors < 2 || j.expected.Duplicates < 2 {
		t.Fatalf("the workload is too small to prove much: %+v", j.expected)
	}
	return j
}

func (j *job) must(err error) {
	j.Helper()
	if err != nil {
		j.Fatal(err)
	}
}

func (j *job) path(names ...string) string { return filepath.Join(j.dir, filepath.Join(names...)) }

func (j *job) edit(name, from, to string) {
	j.Helper()
	content, err := os.ReadFile(j.path(name))
	j.must(err)
	if !bytes.Contains(content, []byte(from)) {
		j.Fatalf("%s does not hold %q", name, from)
	}
	j.must(os.WriteFile(j.path(name), bytes.Replace(content, []byte(from), []byte(to), 1), 0o666))
}

func (j *job) list(dir string) (visible, hidden []string) {
	visible, hidden, err := scenario.List(j.path(dir))
	j.must(err)
	return visible, hidden
}

// staged returns the files that wait in a folder, which need not be one.
func (j *job) staged(dir string) []string {
	hidden, hiddenErr := filepath.Glob(j.path(dir, ".weir-[0-9]*"))
	plain, plainErr := filepath.Glob(j.path(dir, "*-write"))
	j.must(errors.Join(hiddenErr, plainErr))
	return append(hidden, plain...)
}

// process is a program at work in a job's folder.
type process struct {
	*exec.Cmd
	stdout, stderr strings.Builder
}

func (j *job) command(program string, args ...string) *process {
	ctx, cancel := context.WithTimeout(j.Context(), scenario.Timeout)
	j.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, program, args...)}
	p.Dir = j.dir
	p.Stdout = &p.stdout
	p.Stderr = &p.stderr
	return p
}

func (p *process) String() string {
	return fmt.Sprintf("%s: %s\n%s%s", strings.Join(p.Args, " "), p.ProcessState, &p.stdout, &p.stderr)
}

// wasKilled tells SIGKILL from success, given how p ended. Any other end fails the test.
func (j *job) wasKilled(p *process, end error) bool {
	j.Helper()
	if exit, ran := errors.AsType[*exec.ExitError](end); ran && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		return true
	}
	if end != nil {
		j.Fatalf("%v\n%s", end, p)
	}
	return false
}

// weir runs a command that must succeed, and returns its output.
func (j *job) weir(args ...string) string {
	j.Helper()
	p := j.command("weir", args...)
	if err := p.Run(); err != nil {
		j.Fatalf("%v\n%s", err, p)
	}
	return p.stdout.String()
}

// refused runs a command that must exit with 1, and say something.
func (j *job) refused(says string, args ...string) string {
	j.Helper()
	p := j.command("weir", args...)
	_ = p.Run()
	if p.ProcessState.ExitCode() != 1 || !strings.Contains(p.stderr.String(), says) {
		j.Fatalf("expected a refusal with %q from %s", says, p)
	}
	return p.stderr.String()
}

// crash runs a command that must die at a visit to a crash point, such as staged#2.
func (j *job) crash(visit string, args ...string) {
	j.Helper()
	p := j.command("weir", args...)
	p.Env = append(os.Environ(), "CRASH_AT="+visit)
	if !j.wasKilled(p, p.Run()) {
		j.Fatalf("%s was not reached\n%s", visit, p)
	}
}

func printed[T any](j *job, args ...string) (objects []T) {
	j.Helper()
	for line := range strings.Lines(j.weir(append(args, "--json")...)) {
		var object T
		j.must(json.Unmarshal([]byte(line), &object))
		objects = append(objects, object)
	}
	return objects
}

type entry struct {
	Code, Source, Message string
	Line                  int
}

func (j *job) entries() []entry { return printed[entry](j, "ecs", "list") }

func (j *job) audited() (sum workload.Counts) {
	j.Helper()
	for _, audit := range printed[struct {
		Balance struct{ Total workload.Counts }
	}](j, "audit") {
		batch := audit.Balance.Total
		sum.In += batch.In
		sum.Out += batch.Out
		sum.Filtered += batch.Filtered
		sum.Duplicates += batch.Duplicates
		sum.Errors += batch.Errors
	}
	return sum
}

// checkRated checks that every call is accounted for once, with the unrated ones in ECS.
func (j *job) checkRated() {
	j.Helper()
	j.check(false, j.expected, j.expected.Errors)
}

// checkReplayed checks the same after the unrated calls have been replayed.
func (j *job) checkReplayed() {
	j.Helper()
	counts := j.expected
	counts.In += counts.Errors
	counts.Out += counts.Errors
	j.check(true, counts, 0)
}

func (j *job) check(replayed bool, counts workload.Counts, waiting int) {
	j.Helper()
	j.must(workload.Check(j.dir, j.path("out"), replayed))
	for _, dir := range []string{"out", ".weir-out", ".weir/staging"} {
		if staged := j.staged(dir); len(staged) > 0 {
			j.Errorf("staged files remain in %s: %v", dir, staged)
		}
	}
	if audited := j.audited(); audited != counts {
		j.Errorf("the audit adds up to %+v, not %+v", audited, counts)
	}
	entries, distinct := j.entries(), map[entry]bool{}
	for _, e := range entries {
		distinct[e] = true
	}
	if len(entries) != waiting || len(distinct) != waiting {
		j.Errorf("ECS holds %d entries for %d records, not %d", len(entries), len(distinct), waiting)
	}
}
