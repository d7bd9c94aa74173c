package engine

import "github.com/weir/weir/pkg/agent"

// Outlet is a forwarder whose records go to the inbox of another workflow.
type Outlet interface {
	Target() (workflow string)
}

// Inlet is a consumer that is given its workflow's inbox, as records of its main route's type.
type Inlet interface {
	agent.Consumer
	Receives()
}

func is[Role any](value any) bool {
	_, plays := value.(Role)
	return plays
}

// collects reports whether an agent's route carries the bytes of sources.
func collects(value any) bool { return is[agent.Collector](value) || is[agent.Listener](value) }

// starts reports whether an agent takes no input from others.
func starts(value any) bool { return collects(value) || is[Inlet](value) }

// isKeptFor reports whether the engine keeps an agent's records, in place of handing them over.
func isKeptFor(value any) bool { return is[agent.Sender](value) || is[Outlet](value) }

func delivers(value any) bool { return is[agent.Forwarder](value) || isKeptFor(value) }

func takesRecords(value any) bool {
	return is[agent.Consumer](value) || is[agent.General](value) || isKeptFor(value)
}

func isRealtime(value any) bool { return is[agent.Listener](value) || is[agent.Streamer](value) }
