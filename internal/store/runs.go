package store

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/balance"
	"github.com/weir/weir/internal/ledger"
)

// Runs keeps what was run, and what should be running.
type Runs interface {
	// StartRun records a run and returns its ID. If the run is served and watches, it
	// returns ErrWatched while another such run of the scope has no outcome.
	StartRun(ctx context.Context, run Run) (int64, error)
	// UpdateRun changes the progress of a run in one step, unless the run has ended.
	UpdateRun(ctx context.Context, id int64, change func(*Progress)) error
	// Run returns one run, or ErrNotFound.
	Run(ctx context.Context, id int64) (Run, error)
	// ActiveRuns returns the served runs that have not ended, oldest first.
	ActiveRuns(ctx context.Context) ([]Run, error)
	// Scopes returns each scope that has had a run, in order.
	Scopes(ctx context.Context) ([]ledger.Scope, error)
}

// ErrWatched means that a workflow has a run that watches.
var ErrWatched = errors.New("another run of the workflow is watching")

// Run is one execution of a workflow.
type Run struct {
	ID    int64        `json:"-"`
	Scope ledger.Scope `json:"scope"`
	// Version is 0 for a workflow that was read from Dir.
	Version int `json:"version,omitempty"`
	// Dir is the workflow's folder, as an absolute path.
	Dir  string         `json:"dir"`
	Vars map[string]Var `json:"vars"`
	// Tables holds the checksum of each lookup table, by name.
	Tables  map[string]string `json:"tables,omitempty"`
	Debug   bool              `json:"debug,omitempty"`
	Started time.Time         `json:"started"`

	// Served means that any service may work on it, and not only the command that started it.
	Served bool `json:"served,omitempty"`
	// Watch means that it collects until it is stopped.
	Watch bool `json:"watch,omitempty"`
	// Replay is set if it takes its input from ECS.
	Replay *Replay `json:"replay,omitempty"`

	Progress `json:"-"`
	// Summary grows with each audit of the run.
	Summary Summary `json:"-"`
}

// IsWatching reports whether r is the one run that services keep going for its scope.
func (r *Run) IsWatching() bool { return r.Served && r.Watch && r.Outcome == "" }

// Summary adds up the audits of batches.
type Summary struct {
	Batches   int64           `json:"batches"`
	Cancelled int64           `json:"cancelled"`
	Balance   balance.Balance `json:"balance"`
	// Outputs counts the things that were published in each place.
	Outputs map[string]int64 `json:"outputs,omitempty"`
}

// Add adds one batch.
func (s *Summary) Add(audit *Audit) {
	s.Batches++
	s.Balance.Add(audit.Balance.Total)
	if audit.Cancelled != "" {
		s.Cancelled++
	}
	for _, location := range audit.Outputs {
		if s.Outputs == nil {
			s.Outputs = map[string]int64{}
		}
		s.Outputs[filepath.Dir(location)]++
	}
}

// Var is the value of a variable.
type Var struct {
	Value string `json:"value"`
	// Base is the folder that a relative path starts from. If it is empty, that is
	// the workflow's.
	Base string `json:"base,omitempty"`
	// Inherited means that it comes from an earlier run, so the workflow may have dropped it.
	Inherited bool `json:"-"`
}

// Replay says which entries a run takes from ECS.
type Replay struct {
	// Runs are those that rejected the entries. What the replay rejects is thus not replayed again.
	Runs []int64 `json:"runs"`
	Code string  `json:"code"`
	// Force lets records through that are too old to check for duplicates.
	Force bool `json:"force,omitempty"`
}

// RunState is how far a run has come.
type RunState string

// The states of a run. It ends in one of the last three.
const (
	Queued  RunState = "queued"
	Running RunState = "running"
	Done    RunState = "done"
	Stopped RunState = "stopped"
	Failed  RunState = "error"
)

// Progress is the part of a run that changes.
type Progress struct {
	State RunState `json:"state"`
	// Outcome is the state that it will end in. Once that is set it takes no more
	// sources, and ends when the batches under way have.
	Outcome RunState `json:"outcome,omitempty"`
	// Message is why it failed, or what it is waiting out.
	Message string    `json:"message,omitempty"`
	Ended   time.Time `json:"ended,omitzero"`
	// Agreed holds the first value that each agent has offered.
	Agreed map[string]string `json:"agreed,omitempty"`
}

// Conclude sets the outcome. The first that is not Done stands.
func (p *Progress) Conclude(outcome RunState, message string) {
	if p.Outcome == "" || p.Outcome == Done {
		p.Outcome, p.Message = outcome, message
	}
}

// End makes the outcome the state.
func (p *Progress) End() {
	if p.State, p.Ended = p.Outcome, time.Now().UTC(); p.State != Failed {
		p.Message = ""
	}
}
