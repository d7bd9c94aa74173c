package e2e

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/weir/weir/e2e/scenario"
)

// A limit on the size of files stands in for a full disk, since it needs no privilege.
func TestLong_FullDiskFailsTheRunAndTheNextFinishes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kib, files int
		cause      string
	}{
		"from the start":   {0, 2, "disk"},
		"making the files": {80, 2, "disk"},
		"at an output":     {800, 1, "file too large"},
		"at early commits": {500, 40, "disk"},
		"at later commits": {1400, 40, "disk"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, 20_000, c.files)
			p := j.command("sh", "-c", fmt.Sprintf("ulimit -f %d && exec weir run .", 2*c.kib))
			err := p.Run()
			if p.ProcessState.ExitCode() != 1 || !strings.Contains(p.stderr.String(), c.cause) {
				t.Fatalf("expected a failure with its cause, but got %v\n%s", err, p)
			}
			j.weir(runArgs...)
			j.checkRated()
		})
	}
}

func TestInterruptAmidBatchesLeavesNothingHalfDone(t *testing.T) {
	t.Parallel()
	j := newJob(t, 20_000, 20)
	// A file that never settles keeps the run from ending before the signal.
	j.edit("workflow.yaml", "copies: read", "settle: 30m")
	j.must(os.WriteFile(j.path("in", "upload.csv"), []byte(`"sales`), 0o666))
	p := j.command("weir", "run", ".", "--json")
	j.must(p.Start())
	j.must(scenario.AwaitRows(j.path("out"), 1))
	j.must(p.Process.Signal(os.Interrupt))
	err := p.Wait()
	if p.ProcessState.ExitCode() != 1 || !strings.Contains(p.stdout.String(), `"state":"stopped"`) {
		t.Fatalf("expected a clean stop, but got %v\n%s", err, p)
	}
	if _, hidden := j.list("out"); len(hidden) > 0 {
		t.Errorf("hidden files remain: %v", hidden)
	}
	rows, err := scenario.ReadRows(j.path("out"))
	j.must(err)
	if !strings.Contains(p.stdout.String(), fmt.Sprintf(`"out":%d,`, len(rows))) {
		t.Errorf("%d rows were delivered, but the run says otherwise\n%s", len(rows), p)
	}
	j.must(os.Remove(j.path("in", "upload.csv")))
	j.weir(runArgs...)
	j.checkRated()
}

func TestProgressBarIsDrawnOnATerminal(t *testing.T) {
	t.Parallel()
	j := newJob(t, 10_000, 2)
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Skip("this machine has no pseudo-terminal:", err)
	}
	defer screen.Close()
	p := j.command("weir", runArgs...)
	p.Stderr = terminal
	j.must(p.Start())
	j.must(terminal.Close())
	drawn, _ := io.ReadAll(screen) // on Linux the end is an error
	j.must(p.Wait())
	if !regexp.MustCompile(`\d+% \|.*\| \(.*B.*\) \[.*:.*\]`).Match(drawn) {
		t.Errorf("the terminal shows no bar with a size and a time left: %q", drawn)
	}
	if strings.ContainsAny(p.stdout.String(), "%\r") {
		t.Errorf("the bar is in the result: %q", &p.stdout)
	}
}
