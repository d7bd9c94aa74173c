package plan

import (
	"time"

	"github.com/weir/weir/pkg/agent"
)

// Successor is an aggregator that can judge the states that others of its kind have left.
type Successor interface {
	// Incompatibility says why it cannot go on with the states of an agent of an earlier plan, or returns "".
	Incompatibility(earlier any) string
	// LatestIn returns the time of the latest record that a state stands for, or zero.
	LatestIn(agent.State) time.Time
}

// Successors returns the plan's, under the name of each log. To the ledger, another number of
// partitions is thus another agent.
func (p *Plan) Successors() map[string]Successor {
	all := map[string]Successor{}
	for _, n := range p.Nodes {
		if successor, judges := n.First.(Successor); judges {
			for _, log := range n.Logs {
				all[log.Name] = successor
			}
		}
	}
	return all
}
