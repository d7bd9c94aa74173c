package agent

import (
	"fmt"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// Route is an agent's handle on one of its outputs.
type Route int

// Main is the route named [MainRoute]. In a plain list of agents it leads to the next.
const Main Route = 0

// MainRoute is the name of [Main].
const MainRoute = "out"

// Metric is a handle on a named value that one agent publishes for others to read.
type Metric int

// Config is what an agent sees of its workflow while it is configured.
type Config interface {
	// Name returns the agent's name in the workflow.
	Name() string
	// Workflow returns the graph that the agent is a part of.
	Workflow() Workflow
	// System returns the installation, as the run's context sees it.
	System() System
	// Input returns the type that reaches the agent: a record type,
	// [udr.BytesType], or nil for a collector.
	Input() *udr.Type
	// Output declares that a route carries t: a record type or [udr.BytesType].
	Output(route string, t *udr.Type) Route

	// Tables returns the workflow's lookup tables.
	Tables() []Table
	// Functions returns those that the program adds to scripts.
	Functions() []Function

	// DeclareMetric makes the metric "AGENT.name", for this agent to publish.
	DeclareMetric(name string, t *udr.Type) Metric
	// FindMetric finds a metric of this agent or of one upstream by its full name.
	// Every batch has source.name, and every agent has AGENT.in, .out, .filtered,
	// .duplicates and .errors.
	FindMetric(name string) (Metric, *udr.Type, error)

	// KeepKeys declares that the agent calls [Keys.ClaimKeys]. meaning says what a
	// key is made of; a run in which it differs from that of the stored keys is refused.
	KeepKeys(meaning string, window time.Duration)
	// KeepAggregates declares that the agent is an [Aggregator]. meaning says what its state is made of.
	KeepAggregates(meaning string)
	// Batching returns a [*Mistake] in a realtime workflow, and Realtime in any other.
	Batching() (Batching, error)
	Realtime() (Realtime, error)

	// Shared calls build once for all the values that play this agent, and returns
	// its results to each. They use the result concurrently.
	Shared(build func() (any, error)) (any, error)
}

// Mistake is an error in a workflow, with its place.
type Mistake struct {
	// Setting is the setting at fault, such as "dir" or, for an item of a list,
	// "key.1". If it and File are empty, the place is the agent.
	Setting string
	// File is set if the mistake is in another file than the workflow's own.
	File string
	// Line and Column count from 1, within File or else within the setting's value.
	// They may be 0.
	Line, Column int
	Message      string
}

// Mistakef returns a [*Mistake] in a setting.
func Mistakef(setting, format string, args ...any) error {
	return &Mistake{Setting: setting, Message: fmt.Sprintf(format, args...)}
}

func (m *Mistake) Error() string {
	switch {
	case m.File != "":
		return fmt.Sprintf("%s:%d:%d: %s", m.File, m.Line, m.Column, m.Message)
	case m.Setting != "":
		return m.Setting + ": " + m.Message
	}
	return m.Message
}

// Table is a lookup table. Its rows are loaded before the first batch.
type Table interface {
	Name() string
	// Row returns the type of the rows.
	Row() *udr.Type
	// Keys returns the columns that must match exactly.
	Keys() []udr.Field
	// HasPrefix reports whether rows are chosen by the longest prefix of a number.
	HasPrefix() bool
	// HasOrigin reports whether the rows of one prefix are chosen by the longest prefix of the caller.
	HasOrigin() bool
	// HasValidity reports whether rows are valid only between dates.
	HasValidity() bool
	// Lookup returns the row with the longest prefix of number, among those that
	// have these keys and are valid at the given time, or nil. It ignores the
	// arguments that the table has no use for. The row is a sealed record from records,
	// and lasts as long as the others from there. It has no origin.
	Lookup(records Allocator, keys []udr.Value, number string, at time.Time) *udr.Record
	// LookupFrom is Lookup for a call whose caller is known. Among the rows of the longest prefix,
	// it returns that with the longest origin of caller, or nil. It tries no shorter prefix.
	LookupFrom(records Allocator, keys []udr.Value, number, caller string, at time.Time) *udr.Record
}
