package agent

import (
	"time"

	"github.com/weir/weir/pkg/udr"
)

// Workflow is the graph that an agent is a part of. Agents are configured upstream first,
// so the types and metrics of those downstream are known only once a batch is at work.
type Workflow interface {
	Name() string
	// IsRealtime reports whether its collectors are [Listener]s or [Streamer]s.
	IsRealtime() bool
	// IsStandalone reports whether it goes on while control and the store are away.
	IsStandalone() bool
	// Hosts returns the execution names that it is pinned to, if any.
	Hosts() []string
	// Collectors returns the names of the agents that take no input from others, and
	// Processors those of the rest, upstream first.
	Collectors() []string
	Processors() []string
	// Folders returns those that its forwarders fill.
	Folders() []string
	// Agent returns the zero Step if no agent has that name.
	Agent(name string) Step
	// Metrics returns the type of each metric, by its agent and its name there.
	Metrics() map[string]map[string]*udr.Type
}

// Step is one agent's place in a workflow.
type Step struct {
	Kind string
	// Before and After name the agents whose routes lead to it, and those that its own lead to.
	Before, After []string
	// Routes names those that the workflow leads from it.
	Routes []string
	// Input is the type that reaches it, and Outputs holds what each route carries.
	Input   *udr.Type
	Outputs map[string]*udr.Type
	// Amounts names the fields in which an aggregate's adjustments hold differences. It is nil for any other agent.
	Amounts []string
	// Billed names the fields that the workflow lists as its amounts.
	Billed []string
	// Partitions is the number that an aggregator's keys are divided into.
	Partitions int
	// LocalZones holds those in which it makes instants of local times.
	LocalZones []*time.Location
}

// OnCancel is what a cancelled batch does to its run. With the zero value, the run goes on.
type OnCancel struct {
	// Abort ends the run at once, with nothing sent to ECS.
	Abort bool
	// AbortAfter ends the run once this many batches in a row have gone to ECS.
	AbortAfter int
}
