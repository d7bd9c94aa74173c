package run

import (
	"fmt"
	"iter"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Describe returns a run as the API shows it.
func Describe(r store.Run) client.Run {
	vars := make(map[string]string, len(r.Vars))
	for name, v := range r.Vars {
		vars[name] = v.Value
	}
	return client.Run{
		ID: r.ID, Name: r.Name, Workflow: r.Scope.Workflow(), Version: r.Version, Context: r.Scope.Context(), Keywords: r.Keywords, Vars: vars,
		User: r.User, Schedule: r.Schedule, Restarts: r.Restarts, LogLevel: r.LogLevel,
		State: client.State(r.State), Message: r.Message, Started: r.Started, Ended: r.Ended, Held: r.Buffered,
		Summary: client.Summary{
			Batches: r.Summary.Batches, Balance: client.Balance(r.Summary.Balance), Cancelled: r.Summary.Cancelled, Outputs: r.Summary.Outputs,
		},
	}
}

// DescribeVersion returns a version as the API shows it.
func DescribeVersion(v store.Version) client.Version {
	return client.Version{Workflow: v.Workflow, Number: v.Number, Deployed: v.Deployed, User: v.User}
}

// DescribeAll returns what describe makes of each stored thing.
func DescribeAll[Stored, Shown any](stored iter.Seq2[Stored, error], describe func(Stored) Shown) ([]Shown, error) {
	var all []Shown
	for thing, err := range stored {
		if err != nil {
			return nil, fmt.Errorf("read a list from the store: %w", err)
		}
		all = append(all, describe(thing))
	}
	return all, nil
}
