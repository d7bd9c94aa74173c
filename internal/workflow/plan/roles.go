package plan

import "github.com/weir/weir/pkg/agent"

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
