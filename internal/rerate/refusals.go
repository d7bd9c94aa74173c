package rerate

import (
	"context"
	"fmt"
	"iter"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
)

var anyState = []batch.EntryState{batch.EntryOpen, batch.EntryReplayed, batch.EntryDiscarded}

// refusals yields the entries of what a batch sent and its receivers did not take. No trail
// has those, since they come after the commit.
func refusals(ctx context.Context, from store.ECS, a *batch.Audit) iter.Seq2[batch.Entry, error] {
	if a.Refused == 0 {
		return func(func(batch.Entry, error) bool) {}
	}
	return from.Entries(ctx, store.Filter{TxnID: a.TxnID, Code: batch.CodeRefused, States: anyState})
}

// checkRefusals returns a [*Lost] unless it is known what the receivers have of the batch.
func (h History) checkRefusals(ctx context.Context, from store.ECS) error {
	replays := replays{from, map[int64]map[string]batch.Entry{}}
	for i := range h {
		missing := h[i].Refused
		for entry, err := range refusals(ctx, from, &h[i]) {
			var why string
			if err == nil && i > 0 {
				why, err = replays.whyUndelivered(ctx, entry)
			}
			if err != nil {
				return err
			} else if why != "" {
				return &Lost{h.String(), "a receiver has refused a correction of it" + why}
			}
			missing--
		}
		if missing > 0 {
			return &Lost{h.String(), "a receiver refused some of its records, and ECS no longer knows which"}
		}
	}
	return nil
}

// replays follows refused records from one replay to the next.
type replays struct {
	from store.ECS
	// entries holds those that each replay has left, by the IDs of their messages.
	entries map[int64]map[string]batch.Entry
}

// whyUndelivered returns "" if a replay has delivered the entry's record as it was.
func (r replays) whyUndelivered(ctx context.Context, entry batch.Entry) (string, error) {
	for {
		switch {
		case entry.State == batch.EntryDiscarded || entry.Revision > 0:
			return fmt.Sprintf(", and entry %d was discarded or edited, so a further correction would build on what billing does not have; "+
				"correct it there, and choose other batches", entry.ID), nil
		case entry.State == batch.EntryOpen:
			return fmt.Sprintf("; replay entry %d first", entry.ID), nil
		}
		left, err := r.leftBy(ctx, entry.ReplayedBy)
		next, cameBack := left[messageID(entry)]
		if err != nil || !cameBack {
			return "", err
		}
		entry = next
	}
}

func (r replays) leftBy(ctx context.Context, txnID int64) (map[string]batch.Entry, error) {
	if r.entries[txnID] != nil {
		return r.entries[txnID], nil
	}
	left := map[string]batch.Entry{}
	for entry, err := range r.from.Entries(ctx, store.Filter{TxnID: txnID, States: anyState}) {
		if err != nil {
			return nil, err
		}
		left[messageID(entry)] = entry
	}
	delete(left, "")
	r.entries[txnID] = left
	return left, nil
}

func messageID(entry batch.Entry) string { return batch.MessageOf(entry.Errors, batch.CodeMessageID) }
