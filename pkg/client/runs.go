package client

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// Deployment is a workflow's folder.
type Deployment struct {
	// Dir is where the services find whatever the workflow names that is not among Files.
	Dir string `json:"dir" doc:"The folder from which other relative paths start."`
	// Files holds workflow.yaml and the files that it names, by their paths in the folder.
	Files map[string][]byte `json:"files" doc:"The content of each file, by its path in the folder."`
	// Vars are used only to check the workflow.
	Vars map[string]Var `json:"vars,omitempty" doc:"Variables with which to check the workflow."`
}

// Var is the value of a variable.
type Var struct {
	Value string `json:"value"`
	// Base is the folder that a relative path starts from. If it is empty, that is the workflow's.
	Base string `json:"base,omitempty" doc:"The folder that a relative path starts from, unless that is the workflow's."`
}

// Version is a workflow as it was deployed.
type Version struct {
	Workflow string `json:"workflow"`
	Number   int    `json:"version"`
	// New is false if the latest version had the same files already.
	New bool `json:"new"`
}

// Deploy checks a workflow and stores it as a new version, unless it is unchanged.
func (c *Client) Deploy(ctx context.Context, d Deployment) (Version, error) {
	return call[Version](ctx, c, http.MethodPost, "/versions", d)
}

// Start says what to run.
type Start struct {
	Workflow string `json:"workflow"`
	// Version is the latest if it is 0 or -1.
	Version int            `json:"version,omitempty" minimum:"-1" doc:"The latest if it is 0 or -1."`
	Vars    map[string]Var `json:"vars,omitempty"`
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

// The states of a run. It ends in one of the last three.
const (
	Queued  State = "queued"
	Running State = "running"
	Done    State = "done"
	Stopped State = "stopped"
	Failed  State = "error"
)

// Run is one execution of a workflow.
type Run struct {
	ID       int64  `json:"id"`
	Workflow string `json:"workflow"`
	// Version is 0 for a workflow that was run from its folder.
	Version int   `json:"version,omitempty"`
	State   State `json:"state"`
	// Message is why the run failed, or the fault that it is waiting out.
	Message string    `json:"message,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero" required:"false"`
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

// Stop has a run take no more sources. It ends once its batches have.
func (c *Client) Stop(ctx context.Context, id int64) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, fmt.Sprint("/runs/", id, "/stop"), nil)
}
