package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// hangTimeout is how long a command may take on a busy machine before it counts as hung.
	hangTimeout = 2 * time.Minute
)

type result struct {
	code           int
	stdout, stderr string
}

// starting lets one process start at a time. Until its exec a child holds every seed's open
// files, and another seed's weir would take one that has just been closed for open.
var starting sync.Mutex

func start(command *exec.Cmd) error {
	starting.Lock()
	defer starting.Unlock()
	return command.Start()
}

// command names no workflow, so it is typed in the workflow's folder or beside the data folder.
func (w *world) command(args ...string) *exec.Cmd {
	command := exec.Command(w.program, args...)
	command.Dir = w.home
	if w.shell == w.path("w") {
		command.Dir = w.shell
	}
	// What weir keeps for a user stays within the seed, and no setting of the developer's reaches it.
	command.Env = []string{"HOME=" + w.path("home")}
	return command
}

// runCommand is typed wherever the shell is.
func (w *world) runCommand(folder string) *exec.Cmd {
	relative, err := filepath.Rel(w.shell, w.path(folder))
	w.must(err)
	command := w.command("run", relative)
	command.Dir = w.shell
	return command
}

// execute runs a command to its end, and checks what has been delivered by then. If meanwhile
// is set, it is called again and again while the command is at work.
func (w *world) execute(command *exec.Cmd, meanwhile func(*os.Process)) result {
	var stdout, stderr strings.Builder
	command.Stdout = &stdout
	command.Stderr = &stderr
	if slices.Contains(command.Args, "run") || slices.Contains(command.Args, "replay") {
		w.model.begin(w.deck)
		w.notePieces()
	}
	w.must(start(command))
	hung := time.AfterFunc(hangTimeout, func() { _ = command.Process.Kill() })
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for meanwhile != nil && len(ended) == 0 {
		meanwhile(command.Process)
		time.Sleep(200 * time.Microsecond)
	}
	<-ended
	r := result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	w.tell("weir %s: exit %d", strings.Join(command.Args[1:], " "), r.code)
	for line := range strings.Lines(r.stderr) {
		w.tell("    | %s", strings.TrimSpace(line))
	}
	if !hung.Stop() {
		w.t.Fatalf("hung: the last command took over %s", hangTimeout)
	}
	if r.code > 1 {
		w.t.Fatalf("failed: the last command exits with %d", r.code)
	}
	w.checkDelivered()
	return r
}

// weir runs a command that must succeed.
func (w *world) weir(args ...string) string {
	r := w.execute(w.command(args...), nil)
	if r.code != 0 {
		w.t.Fatalf("failed: weir %s: %s", strings.Join(args, " "), r.stderr)
	}
	return r.stdout
}

// An entry is one that is open in ECS.
type entry struct {
	ID      json.Number
	Code    string
	Source  string
	Message string
	Record  struct{ ID string }
}

func (w *world) entries() []entry {
	var entries []entry
	for line := range strings.Lines(w.weir("ecs", "list", "--json")) {
		var e entry
		w.must(json.Unmarshal([]byte(line), &e))
		e.Source = filepath.Base(e.Source)
		entries = append(entries, e)
		if e.Code != "NO_RATE" {
			w.tell("    | %s %s %s %s: %s", e.ID, e.Code, e.Source, e.Record.ID, e.Message)
		}
	}
	return entries
}
