//go:build cluster

// Package connectors holds one suite for all collectors and one for all forwarders. Each
// connector meets a server or a client that is not weir's own, and the real program is
// killed at each step of the commit.
package connectors

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/deploy/local/testbuild"
	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/internal/infra/crashpoint"
	_ "github.com/weir/weir/pkg/weir" // so that any change to weir voids cached results
)

var (
	// doomed is run where a kill is planned. It never has the race detector, with which each
	// of some hundred starts takes a second. The run that recovers goes the same way with it.
	program, doomed string
	// serversDir holds the servers that tests share. atExit ends them.
	serversDir string
	atExit     = make(chan func(), 32)
)

var (
	beforeCommit = []crashpoint.Point{crashpoint.Claimed, crashpoint.Leased, crashpoint.InBlock, crashpoint.Staged}
	allPoints    = slices.Concat(beforeCommit, []crashpoint.Point{
		crashpoint.Committed, crashpoint.Visible, crashpoint.Settled, crashpoint.Audited, crashpoint.Published, crashpoint.Disposed,
	})
)

func TestMain(m *testing.M) {
	var err error
	if serversDir, err = os.MkdirTemp("", "weir-connectors-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(serversDir)
	if program, err = testbuild.Weir(); err != nil {
		panic(err)
	}
	if doomed, err = testbuild.WeirWithoutRaceDetector(); err != nil {
		panic(err)
	}
	m.Run()
	for len(atExit) > 0 {
		(<-atExit)()
	}
}

// row is a record of the type Row, which every workflow here declares.
type row struct {
	ID string `json:"id"`
	N  int    `json:"n"`
}

// site is a folder with a workflow and a system file.
type site struct {
	*testing.T
	dir string
	// secret is the value of $SECRET.
	secret string
	// types declares one more of the workflow's, if it is set.
	types string
	// rows holds all that were ever made.
	rows []row
}

func newSite(t *testing.T) *site { return &site{T: t, dir: t.TempDir()} }

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// write leaves a file that has settled.
func (s *site) write(name, content string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o666))
	s.must(scenario.Age(s.path(name)))
}

// setUp writes a workflow of some agents and, unless profile is empty, the connection "it".
func (s *site) setUp(profile string, agents ...string) {
	s.write("workflow.yaml", "name: test\ntypes:\n  Row: {id: string, n: int}\n  "+s.types+"\nagents:\n  - "+strings.Join(agents, "\n  - ")+"\n")
	s.write("system.yaml", "{}")
	if profile != "" {
		s.write("system.yaml", "connections:\n  it: "+profile+"\n")
	}
}

// newRows returns rows that no earlier call has. Their N counts from 1.
func (s *site) newRows(n int) []row {
	for range n {
		s.rows = append(s.rows, row{fmt.Sprintf("r%04d", len(s.rows)+1), len(s.rows) + 1})
	}
	return slices.Clone(s.rows[len(s.rows)-n:])
}

func asLines(rows []row) (text string) {
	for _, r := range rows {
		text += fmt.Sprintf("{\"id\":%q,\"n\":%d}\n", r.ID, r.N)
	}
	return text
}

// process is weir at work in a site.
type process struct {
	*exec.Cmd
	output strings.Builder
}

func (p *process) String() string {
	return fmt.Sprintf("%s: %s\n%s", strings.Join(p.Args[1:], " "), p.ProcessState, &p.output)
}

// start starts weir. If point is set, it is killed when it first gets there.
func (s *site) start(point crashpoint.Point, args ...string) *process {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), scenario.Timeout)
	path := program
	if point != "" {
		path = doomed
	}
	p := &process{Cmd: exec.CommandContext(ctx, path, args...)}
	p.Dir = s.dir
	p.Stdout = &p.output
	p.Stderr = &p.output
	p.Env = append(os.Environ(), "CRASH_AT="+string(point)+"#1", "SECRET="+s.secret, "WEIR_SYSTEM=system.yaml", "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	s.must(p.Start())
	s.Cleanup(func() { cancel(); _ = p.Wait() })
	return p
}

// exits waits for an exit code, or with -1 for SIGKILL, and returns all that was printed.
func (s *site) exits(code int, p *process) string {
	s.Helper()
	_ = p.Wait() // the state says how it has ended
	if said := p.output.String(); p.ProcessState.ExitCode() != code || s.secret != "" && strings.Contains(said, s.secret) {
		s.Fatalf("expected the exit code %d, and no secret, from %s", code, p)
	}
	return p.output.String()
}

func (s *site) weir(args ...string) string {
	s.Helper()
	return s.exits(0, s.start("", args...))
}

func (s *site) interrupt(p *process) string {
	s.Helper()
	s.must(p.Process.Signal(syscall.SIGINT))
	return s.exits(0, p)
}

// await calls try until it succeeds.
func (s *site) await(try func() error) {
	s.Helper()
	err := try()
	for start := time.Now(); err != nil && time.Since(start) < scenario.Timeout; err = try() {
		scenario.Pause(start)
	}
	s.must(err)
}

// checkOut checks that the folder out holds each row once, as JSON Lines.
func (s *site) checkOut(when any) {
	s.Helper()
	lines, err := scenario.ReadRows(s.path("out"))
	s.must(err)
	if strings.Join(lines, "") != asLines(s.rows) {
		s.Fatalf("%v: expected %d rows, each once, but got:\n%s", when, len(s.rows), strings.Join(lines, ""))
	}
}

// checkAudit checks that all is accounted for, and that the rows are counted out once.
func (s *site) checkAudit() {
	s.Helper()
	if said := s.weir("audit", "--workflow", "test", "--by", "workflow", "--json"); !strings.Contains(said, fmt.Sprintf(`"out":%d,`, len(s.rows))) {
		s.Errorf("expected %d out in the audit: %s", len(s.rows), said)
	}
}

// checkSignIn checks that the connection's test passes, and that a wrong secret fails it,
// and ends even a run that watches, with the cause.
func (s *site) checkSignIn(cause string) {
	s.Helper()
	right := s.secret
	defer func() { s.secret = right }()
	for code, secret := range []string{right, "wrong-" + right} {
		s.secret = secret
		address, err := local.FreeAddress()
		s.must(err)
		server := s.start("", "serve", "--listen", address, "--data", "served")
		s.await(func() error { return s.start("", "system", "--server", "http://"+address).Wait() })
		if said := s.exits(code, s.start("", "test-connection", "it", "--server", "http://"+address)); code == 1 && !strings.Contains(said, cause) {
			s.Errorf("expected %q from the test of a wrong secret: %s", cause, said)
		}
		s.interrupt(server)
	}
	if said := s.exits(1, s.start("", "run", ".", "--watch")); !strings.Contains(said, cause) || strings.Contains(said, "trying again") {
		s.Errorf("expected %q, and no retry, from a run with a wrong secret: %s", cause, said)
	}
}

func unless(holds bool, message string) error {
	if holds {
		return nil
	}
	return errors.New(message)
}
