package engine

import (
	"time"

	"github.com/weir/weir/pkg/agent"
)

// Heir is an aggregator that can judge the states that others of its kind have left.
type Heir interface {
	// Misfit says why it cannot go on with the states of an agent of an earlier plan, or returns "".
	Misfit(earlier any) string
	// LatestIn returns the time of the latest record that a state stands for, or zero.
	LatestIn(agent.State) time.Time
}

// Heirs returns the plan's, by name.
func (p *Plan) Heirs() map[string]Heir {
	all := map[string]Heir{}
	for _, n := range p.nodes {
		if heir, judges := n.first.(Heir); judges {
			all[n.Name] = heir
		}
	}
	return all
}
