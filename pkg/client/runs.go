package client

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Deployment is a workflow's folder.
type Deployment struct {
	// Dir is where the services find whatever the workflow names that is not among Files.
	Dir string `json:"dir" doc:"The folder from which other relative paths start."`
	// Files holds workflow.yaml and the files that it names, by their paths in the folder.
	Files map[string][]byte `json:"files" doc:"The content of each file, by its path in the folder."`
	// Vars and Context are used only to check the workflow.
	Vars    map[string]Var `json:"vars,omitempty" doc:"Variables with which to check the workflow."`
	Context string         `json:"context,omitempty" doc:"The context in which to check it."`
	// Replace is the number of the latest version, if the deployment is meant to undo changes that are in it.
	Replace int `json:"replace,omitempty" minimum:"0" doc:"The latest version, if this is meant to undo changes that are in it."`
}

// Var is the value of a variable.
type Var struct {
	Value string `json:"value"`
	// Base is the folder that a relative path starts from. If it is empty, that is the workflow's.
	Base string `json:"base,omitempty" doc:"The folder that a relative path starts from, unless that is the workflow's."`
}

// Version is a workflow as it was deployed.
type Version struct {
	Workflow string    `json:"workflow"`
	Number   int       `json:"version"`
	Deployed time.Time `json:"deployed"`
	User     string    `json:"user"`
	// Warnings is set by Deploy.
	Warnings []string `json:"warnings,omitempty"`
	// New is set by Deploy, unless the latest version had the same files already.
	New bool `json:"new,omitempty"`
}

// Deploy checks a workflow and stores it as a new version, unless it is unchanged.
func (c *Client) Deploy(ctx context.Context, d Deployment) (Version, error) {
	return call[Version](ctx, c, http.MethodPost, "/versions", d)
}

// Versions yields all versions, by workflow and number.
func (c *Client) Versions(ctx context.Context) iter.Seq2[Version, error] {
	return list[Version](ctx, c, "/versions", struct{}{})
}

// Start says what to run.
type Start struct {
	Workflow string `json:"workflow"`
	// Version is the latest if it is 0 or -1.
	Version int            `json:"version,omitempty" minimum:"-1" doc:"The latest if it is 0 or -1."`
	Vars    map[string]Var `json:"vars,omitempty"`
	// Context is "default" unless set, and Name is the workflow's.
	Context string `json:"context,omitempty"`
	Name    string `json:"name,omitempty" maxLength:"200"`
	// Keywords are what the run can be found by.
	Keywords []string `json:"keywords,omitempty" maxItems:"32"`
	// LogLevel, from 0 to 5, says how many of the run's events are kept: all unless set.
	LogLevel *int `json:"log_level,omitempty" minimum:"0" maximum:"5"`
	// Watch keeps the run collecting until it is stopped. A workflow has one such run at
	// a time: starting the same again returns it, and starting another is a conflict.
	Watch bool `json:"watch,omitempty" doc:"Collect until the run is stopped."`
	// Debug keeps what scripts pass to debug as events.
	Debug bool `json:"debug,omitempty"`
	// AllowStateChange accepts a workflow that orphans state or alters a duplicate key.
	AllowStateChange bool `json:"allow_state_change,omitempty"`
}

// State is how far a run has come.
type State string

// The states of a run. It ends in one of the last four.
const (
	// Waiting means that no service can take the run.
	Waiting State = "waiting"
	Queued  State = "queued"
	Running State = "running"
	Done    State = "done"
	// DoneWithWarnings means that a batch was cancelled, or there was an alert or a failure.
	DoneWithWarnings State = "done_with_warnings"
	Stopped          State = "stopped"
	Failed           State = "error"
)

// Run is one execution of a workflow.
type Run struct {
	ID       int64  `json:"id"`
	Name     string `json:"name"`
	Workflow string `json:"workflow"`
	// Version is 0 for a workflow that was run from its folder.
	Version  int               `json:"version,omitempty"`
	Context  string            `json:"context"`
	Keywords []string          `json:"keywords,omitempty"`
	Vars     map[string]string `json:"vars,omitempty"`
	LogLevel int               `json:"log_level"`
	// Given holds those of Vars that are not the defaults.
	Given map[string]Var `json:"given,omitempty"`
	// Watch means that it collects until it is stopped.
	Watch bool `json:"watch,omitempty"`
	// User started the run, or set up the Schedule that did.
	User     string `json:"user"`
	Schedule string `json:"schedule,omitempty"`
	Restarts int    `json:"restarts,omitempty"`

	State State `json:"state"`
	// Message is why the run failed, or the fault that it is waiting out.
	Message string    `json:"message,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero" required:"false"`
	// Held is how many records waited in aggregates, or for their file, when the run ended.
	Held int64 `json:"held,omitempty"`
	Summary
}

// Summary adds up batches.
type Summary struct {
	Batches int64 `json:"batches"`
	Balance
	// Cancelled counts the batches that went to ECS whole. Their records are not counted in.
	Cancelled int64 `json:"cancelled"`
	// Outputs counts the things that were delivered to each place.
	Outputs map[string]int64 `json:"outputs,omitempty"`
}

// Start starts a run of a deployed workflow, and does not wait for it.
func (c *Client) Start(ctx context.Context, s Start) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, "/runs", s)
}

// Status returns a run as it stands.
func (c *Client) Status(ctx context.Context, id int64) (Run, error) {
	return call[Run](ctx, c, http.MethodGet, fmt.Sprint("/runs/", id), nil)
}

// RunQuery chooses runs. A zero field matches all.
type RunQuery struct {
	Place
	State   State  `query:"state" enum:"waiting,queued,running,done,done_with_warnings,stopped,error"`
	Keyword string `query:"keyword"`
}

// Runs yields the runs that match, oldest first. The times apply to their starts.
func (c *Client) Runs(ctx context.Context, q RunQuery) iter.Seq2[Run, error] {
	return list[Run](ctx, c, "/runs", q)
}

// Stop says how to stop a run.
type Stop struct {
	// Now rolls back the batches under way, which otherwise finish.
	Now bool `json:"now,omitempty"`
}

// Stop has a run take no more sources. It ends once its batches have.
func (c *Client) Stop(ctx context.Context, id int64, how Stop) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, fmt.Sprint("/runs/", id, "/stop"), how)
}

// Restart says how to restart a run.
type Restart struct {
	// Vars override the run's last values.
	Vars map[string]Var `json:"vars,omitempty"`
	// ResetParams returns the other variables to their defaults.
	ResetParams bool `json:"reset_params,omitempty"`
}

// Restart has a run that is in error or waiting go on, under the same ID and version.
func (c *Client) Restart(ctx context.Context, id int64, how Restart) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, fmt.Sprint("/runs/", id, "/restart"), how)
}

// CleanStale fails the runs that had begun and whose services are gone, and returns them.
func (c *Client) CleanStale(ctx context.Context) ([]Run, error) {
	return call[[]Run](ctx, c, http.MethodPost, "/runs/clean-stale", nil)
}

// Schedule starts a run, or a replay, at the times of a cron expression. It passes over a
// time at which its last run has not ended.
type Schedule struct {
	Name string `json:"name" pattern:"^[\\w.-]{1,100}$"`
	Cron string `json:"cron"`
	// Timezone is UTC unless set.
	Timezone string `json:"timezone,omitempty"`
	// One of Start and Replay is set.
	Start  *Start  `json:"start,omitempty"`
	Replay *Replay `json:"replay,omitempty"`

	// The service sets these.
	Next time.Time `json:"next,omitzero" required:"false"`
	User string    `json:"user,omitempty"`
}

// SetSchedule adds a schedule, or replaces the one of its name.
func (c *Client) SetSchedule(ctx context.Context, s Schedule) (Schedule, error) {
	return call[Schedule](ctx, c, http.MethodPost, "/schedules", s)
}

// RemoveSchedule removes a schedule. A run that it has started goes on.
func (c *Client) RemoveSchedule(ctx context.Context, name string) error {
	return c.do(ctx, http.MethodDelete, "/schedules/"+url.PathEscape(name), nil)
}

// Schedules yields the schedules, by name.
func (c *Client) Schedules(ctx context.Context) iter.Seq2[Schedule, error] {
	return list[Schedule](ctx, c, "/schedules", struct{}{})
}

// Rerate asks for batches to be rated again, and for what differs to be corrected.
type Rerate struct {
	Workflow string `json:"workflow"`
	Context  string `json:"context,omitempty"`
	// Version is the latest if it is 0 or -1.
	Version int `json:"version,omitempty" minimum:"-1" doc:"The latest if it is 0 or -1."`
	// Files, if it is set, holds the SHA-256 that each file of that version must have, by its path.
	Files map[string]string `json:"files,omitempty" doc:"If set, the SHA-256 that each file of the version must have."`
	// Vars come before those that were given when each batch was last rated.
	Vars map[string]Var `json:"vars,omitempty"`

	// From and To apply to the commits of the batches. A field that is not set matches all.
	From    time.Time `json:"from,omitzero" required:"false"`
	To      time.Time `json:"to,omitzero" required:"false"`
	Sources []string  `json:"sources,omitempty" maxItems:"10000" doc:"Whole names, or what follows their last slash."`
	TxnIDs  []int64   `json:"txns,omitempty" maxItems:"10000"`

	// Reason is kept in the audit of each correction.
	Reason string `json:"reason,omitempty" maxLength:"1000"`
	// Force corrects what can be, where something else would stay wrong. That then gets a warning.
	Force bool `json:"force,omitempty" doc:"Correct what can be, though something else would stay wrong."`
	// Preview corrects nothing, and leaves a report whose totals are grouped by the field By.
	Preview bool   `json:"preview,omitempty"`
	By      string `json:"by,omitempty"`
	// Previewed holds the runs of a preview. The batches that have committed since are then left
	// alone, and the request is refused if it would rate other batches, or rate them otherwise.
	Previewed []int64 `json:"previewed,omitempty" maxItems:"1000" doc:"The runs of a preview, to which the re-rate is held."`
}

// Correction says which batch another corrects, for whom and why.
type Correction struct {
	Of     int64  `json:"of"`
	User   string `json:"user"`
	Reason string `json:"reason,omitempty"`
}

// Rerate starts a run for each set of variables that the batches had, and does not wait for them.
func (c *Client) Rerate(ctx context.Context, r Rerate) ([]Run, error) {
	return call[[]Run](ctx, c, http.MethodPost, "/rerates", r)
}

// Preview returns the report of a preview that is done, in the JSON of weir diff.
func (c *Client) Preview(ctx context.Context, run int64) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, http.MethodGet, fmt.Sprint("/rerates/", run, "/preview"), nil)
}
