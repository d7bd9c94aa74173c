package plan

import (
	"context"
	"encoding/json"
	"time"

	"github.com/weir/weir/pkg/agent"
)

func is[Role any](value any) bool {
	_, plays := value.(Role)
	return plays
}

// Collects reports whether an agent's route carries the bytes of sources.
func Collects(value any) bool { return is[agent.Collector](value) || is[agent.Listener](value) }

// starts reports whether an agent takes no input from others.
func starts(value any) bool { return Collects(value) || is[Inlet](value) }

// IsBufferedFor reports whether the engine keeps an agent's records, in place of handing them over.
func IsBufferedFor(value any) bool { return is[agent.Sender](value) || is[Outlet](value) }

// Delivers reports whether an agent is a forwarder of any sort.
func Delivers(value any) bool { return is[agent.Forwarder](value) || IsBufferedFor(value) }

func takesRecords(value any) bool {
	return is[agent.Consumer](value) || is[agent.General](value) || IsBufferedFor(value)
}

func isRealtime(value any) bool { return is[agent.Listener](value) || is[agent.Streamer](value) }

// RoleOf names what the agents of a factory do.
func RoleOf(factory agent.Factory) string {
	switch value := factory.New(factory.NewSettings()); {
	case starts(value):
		return "collector"
	case Delivers(value):
		return "forwarder"
	}
	return "processor"
}

// Built-in agents play these beside their roles, to tell weir what it needs for its checks and corrections.

// Adjuster is an agent that corrects a result by a further one, whose field "adjustment" is true.
type Adjuster interface {
	// Amounts names the fields in which that holds the difference. The others hold their new values.
	Amounts() []string
}

// LocalTimeReader is an agent that makes instants of local times. In the hour that clocks
// repeat in autumn, it may make the same instant of two.
type LocalTimeReader interface {
	LocalZones() []*time.Location
}

// CorrectionRefuser is an agent that cannot, with some settings, deliver the reversals of weir rerate.
type CorrectionRefuser interface {
	// RefusesCorrections says why, or returns "".
	RefusesCorrections() string
}

// FieldChooser is an agent that may deliver only some fields of its records.
type FieldChooser interface {
	// ChosenFields returns nil for all.
	ChosenFields() []string
}

// DiskUser is a forwarder that fills a folder, or a collector that reads one. Collecting
// pauses while a forwarder's is low on space.
type DiskUser interface {
	Folder() agent.Path
}

// Inspector is a forwarder to a server that can tell whether its output has been deleted, after
// which a workflow whose data folder is gone too starts afresh.
type Inspector interface {
	IsEmpty(ctx context.Context) (bool, error)
}

// CarefulDisposer is a collector that compares a source with what was read of it before it takes it away.
type CarefulDisposer interface {
	// DisposeIfRead is called in place of Dispose, with the position at which the last batch has ended.
	DisposeIfRead(ctx context.Context, source agent.Source, end agent.Position) error
}

// Traceable is a decoder that knows by which field its records are best traced.
type Traceable interface {
	// TraceKey returns the field's dotted name, or "". The workflow's own choice comes first.
	TraceKey() string
}

// Numberer is a consumer that notes the numbers of a batch's records, by which gaps are found.
type Numberer interface {
	// Numbers is called after Finish. It returns what the batch's audit is to keep, or nil.
	Numbers() json.RawMessage
}

// Outlet is a forwarder whose records go to the inbox of another workflow.
type Outlet interface {
	Target() (workflow string)
}

// Inlet is a consumer that is given its workflow's inbox, as records of its main route's type.
type Inlet interface {
	agent.Consumer
	Receives()
}
