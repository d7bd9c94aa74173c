package plan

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

// Heirs returns the plan's, under the name of each log. To the ledger, another number of
// partitions is thus another agent.
func (p *Plan) Heirs() map[string]Heir {
	all := map[string]Heir{}
	for _, n := range p.Nodes {
		if heir, judges := n.First.(Heir); judges {
			for _, log := range n.Logs {
				all[log.Name] = heir
			}
		}
	}
	return all
}
