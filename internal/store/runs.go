package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
)

// Runs keeps what was run, and what should be running.
type Runs interface {
	// StartRun records a run and returns its ID. It returns ErrRival while another run
	// has its [Run.Post], and if any has had its schedule's firing.
	StartRun(ctx context.Context, run Run) (int64, error)
	// RestartRun replaces a run that [Progress.CanRestart] by its next restart, which
	// takes over its summary. It returns ErrRival as StartRun does, or if the run has changed.
	RestartRun(ctx context.Context, run Run) error
	// UpdateRun changes the progress of a run in one step, unless the run has ended or
	// has another count of restarts.
	UpdateRun(ctx context.Context, id int64, restarts int, change func(*Progress)) error
	// Run returns one run, or ErrNotFound.
	Run(ctx context.Context, id int64) (Run, error)
	// ActiveRuns returns the served runs that have not ended, oldest first.
	ActiveRuns(ctx context.Context) ([]Run, error)
	// ListRuns yields the runs that match, oldest first.
	ListRuns(ctx context.Context, filter RunFilter) iter.Seq2[Run, error]
	// LatestRuns returns the newest run of each scope that was no replay and no re-rate.
	LatestRuns(ctx context.Context) ([]Run, error)
	// MoveScope gives the runs, entries, events, audits, unread input and gaps of a scope to another.
	MoveScope(ctx context.Context, from, to batch.Scope) error
	// Scopes returns each scope that has had a run, in order.
	Scopes(ctx context.Context) ([]batch.Scope, error)
}

// ErrRival means that another run stands in the way.
var ErrRival = errors.New("another run stands in the way")

// RunFilter chooses runs. A zero field matches all.
type RunFilter struct {
	Place
	// Span applies to the start.
	Span
	States  []RunState
	Keyword string
	Page
}

// Run is one execution of a workflow.
type Run struct {
	ID       int64       `json:"-"`
	Scope    batch.Scope `json:"scope"`
	Name     string      `json:"name"`
	Keywords []string    `json:"keywords,omitempty"`
	// User started it. The events say who has restarted it.
	User     string `json:"user"`
	Restarts int    `json:"restarts,omitempty"`
	LogLevel int    `json:"log_level"`
	// Schedule is the one that started it, as one Part of what it had to do at the time Due.
	Part     int       `json:"part,omitempty"`
	Schedule string    `json:"schedule,omitempty"`
	Due      time.Time `json:"due,omitzero"`

	// Version is 0 for a workflow that was read from Dir.
	Version int `json:"version,omitempty"`
	// Dir is the workflow's folder, as an absolute path.
	Dir string `json:"dir"`
	Recipe
	// Earlier holds its recipe before each restart.
	Earlier []Recipe `json:"earlier,omitempty"`
	// TableSources holds where each lookup table was read from, by name.
	TableSources map[string]string `json:"table_sources,omitempty"`
	// Tables holds the checksum of each lookup table, by name.
	Tables  map[string]string `json:"tables,omitempty"`
	Debug   bool              `json:"debug,omitempty"`
	Started time.Time         `json:"started"`
	// These are the workflow's.
	Collectors []string `json:"collectors,omitempty"`
	Hosts      []string `json:"hosts,omitempty"`
	Alerts     Alerts   `json:"alerts"`
	Standalone bool     `json:"standalone,omitempty"`
	// Holders names its listeners that may hold records before those are counted in.
	Holders []string `json:"holders,omitempty"`
	// Targets holds the workflows that it sends to.
	Targets []string `json:"targets,omitempty"`
	// Buffers means that it has agents whose records wait in the ledger, or which look for gaps. Both need
	// to know how far input has been read, and have work to do at its end.
	Buffers bool `json:"holds,omitempty"`
	// Inherited holds, by agent, the time of the latest record in state that the agent cannot go on with.
	// Under "" is what goes to any that is added.
	Inherited map[string]time.Time `json:"inherited,omitempty"`
	// Totals says of each output of an aggregate whether it repeats the use of another output. MixedTotals
	// names those for which that has ever changed while the aggregate was open.
	Totals      map[string]bool `json:"totals,omitempty"`
	MixedTotals []string        `json:"mixed_totals,omitempty"`

	// Served means that any service may work on it, and not only the command that started it.
	Served bool `json:"served,omitempty"`
	// Watch means that it collects until it is stopped.
	Watch bool `json:"watch,omitempty"`
	// Replay is set if it takes its input from ECS.
	Replay *Replay `json:"replay,omitempty"`
	// Rerate is set if it rates batches again.
	Rerate *Rerate `json:"rerate,omitempty"`

	Progress `json:"-"`
	// Summary grows with each audit of the run.
	Summary Summary `json:"-"`
}

// Alerts says what a workflow's operator is to be warned of.
type Alerts struct {
	Silence time.Duration `json:"silence,omitempty" yaml:"silence" doc:"How long a collector may find nothing new."`
	Backlog int64         `json:"backlog,omitempty" yaml:"backlog" default:"10000" doc:"How many entries may wait in ECS."`
}

// Post returns the name of what only one run at a time may be, or "".
func (r *Run) Post() string {
	switch {
	case r.IsWatching():
		return "watcher " + string(r.Scope)
	case r.Schedule != "" && r.Ended.IsZero():
		return fmt.Sprint("schedule ", r.Schedule, " ", r.Part)
	}
	return ""
}

// LatestTables returns Tables, as reloads have left them.
func (r *Run) LatestTables() map[string]string {
	if r.Reloaded != nil {
		return r.Reloaded
	}
	return r.Tables
}

// Keeps reports whether the run's log level is high enough for an event.
func (r *Run) Keeps(event batch.Event) bool { return event.LogLevel() <= r.LogLevel }

// IsWatching reports whether r is the one run that services keep going for its scope.
func (r *Run) IsWatching() bool { return r.Served && r.Watch && r.Outcome == "" }

// Summary adds up the audits of batches.
type Summary struct {
	Batches   int64         `json:"batches"`
	Cancelled int64         `json:"cancelled"`
	Balance   batch.Balance `json:"balance"`
	// Outputs counts the things that were published in each place.
	Outputs map[string]int64 `json:"outputs,omitempty"`
}

// Add adds one batch.
func (s *Summary) Add(audit *batch.Audit) {
	s.Batches++
	s.Balance.Add(audit.Balance.Total)
	if audit.Cancelled != "" {
		s.Cancelled++
	}
	for _, output := range audit.Outputs {
		if s.Outputs == nil {
			s.Outputs = map[string]int64{}
		}
		s.Outputs[output.Location[:max(strings.LastIndex(output.Location, "/"), 0)]]++
	}
}

// Replay says which entries a run takes from ECS.
type Replay struct {
	// Filter names the runs that rejected the entries. What the replay rejects is thus
	// not replayed again.
	Filter
	// Force lets records through that are held back because they may be billed twice or wrongly.
	Force bool `json:"force,omitempty"`
	// Received means that the receivers have the records, which then count as delivered but are not sent.
	Received bool `json:"received,omitempty"`
	// Flush means that it takes no entry, and closes all that the workflow's agents hold.
	Flush bool `json:"flush,omitempty"`
}

// RunState is how far a run has come.
type RunState string

// The states of a run. It ends in one of the last four.
const (
	// Waiting means that no service can take the run.
	Waiting          RunState = "waiting"
	Queued           RunState = "queued"
	Running          RunState = "running"
	Done             RunState = "done"
	DoneWithWarnings RunState = "done_with_warnings"
	Stopped          RunState = "stopped"
	Failed           RunState = "error"
)

// Progress is the part of a run that changes.
type Progress struct {
	State RunState `json:"state"`
	// Outcome is the state that it will end in. Once that is set it takes no more
	// sources, and ends when the batches under way have.
	Outcome RunState `json:"outcome,omitempty"`
	// Began means that a service has taken the run up.
	Began bool `json:"began,omitempty"`
	// RollBack means that those batches are to end without a commit.
	RollBack bool `json:"roll_back,omitempty"`
	// Warned means that the run has had a warning, or a batch that was cancelled.
	Warned bool `json:"warned,omitempty"`
	// Orphaned is when a run that had begun was found to have no service.
	Orphaned time.Time `json:"orphaned,omitzero"`
	// Message is why it failed, or what it is waiting out.
	Message string    `json:"message,omitempty"`
	Ended   time.Time `json:"ended,omitzero"`
	// Drained means that all which was due at the run's end has been closed.
	Drained bool `json:"drained,omitempty"`
	// Buffered is how many records waited in the ledger when it ended.
	Buffered int64 `json:"held,omitempty"`
	// Reloaded takes the place of [Run.Tables] once one of them has changed.
	Reloaded map[string]string `json:"tables,omitempty"`
	// TablesRead is when it last took the content of a table.
	TablesRead time.Time `json:"tables_read,omitzero"`
	// Preview is the checksum of the file with the report of a preview.
	Preview string `json:"preview,omitempty"`
	// Agreed holds the first value that each agent has offered.
	Agreed map[string]string `json:"agreed,omitempty"`
}

// Conclude sets the outcome. Stopped overrides Done, and the first failure all else.
func (p *Progress) Conclude(outcome RunState, message string) {
	if p.Outcome == "" || p.Outcome == Done || p.Outcome == Stopped && outcome == Failed {
		p.Outcome, p.Message = outcome, message
	}
}

// End makes the outcome the state.
func (p *Progress) End() {
	p.State, p.Ended = p.Outcome, time.Now().UTC()
	if p.State != Failed {
		p.Message = ""
	}
	if p.State == Done && p.Warned {
		p.State = DoneWithWarnings
	}
}

// Aborts reports whether no batch of the run may commit any more.
func (p *Progress) Aborts() bool { return p.Outcome == Failed || p.RollBack }

// CanRestart reports whether the run has failed, or has no service to take it.
func (p *Progress) CanRestart() bool { return p.State == Failed || p.State == Waiting }
