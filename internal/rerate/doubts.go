package rerate

import (
	"context"
	"fmt"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
)

func (r Rating) isForced() bool { return r.Run.Rerate != nil && r.Run.Rerate.Force }

// changedTables names those that are not as the batch last saw them.
func (r Rating) changedTables() (names []string) {
	for name, checksum := range r.Run.Tables {
		if r.Latest().Tables[name] != checksum {
			names = append(names, name)
		}
	}
	return names
}

// weigh returns the doubts that matter. One of those refuses a correction that is not forced.
func (r Rating) weigh(ctx context.Context, doubts []engine.Doubt) (left []engine.Doubt, _ error) {
	for _, doubt := range doubts {
		if doubt.InECS {
			if discarded, err := r.areDiscarded(ctx, doubt.Agent); err != nil {
				return nil, err
			} else if discarded {
				continue
			}
		}
		if !r.isForced() && !r.Run.IsPreview() {
			return nil, fmt.Errorf("%s: %s; to correct all else, and see to those yourself, add --force", doubt.Agent, doubt.Message)
		}
		left = append(left, doubt)
	}
	return left, nil
}

// areDiscarded reports whether all the entries are that an agent has made of the batch.
func (r Rating) areDiscarded(ctx context.Context, agent string) (bool, error) {
	var discarded, others int
	for _, audit := range r.History {
		for tally, states := range map[*int][]store.EntryState{&discarded: {store.Discarded}, &others: {store.Open, store.Replayed}} {
			counts, err := r.Store.CountEntries(ctx, store.Filter{TxnID: audit.TxnID, Agent: agent, States: states})
			if *tally += len(counts); err != nil {
				return false, err
			}
		}
	}
	return discarded > 0 && others == 0, nil
}
