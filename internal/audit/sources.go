package audit

import (
	"context"
	"fmt"
	"maps"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// addBySource gives each source its part of a batch. What belongs to none stays under the batch's own name.
func (r *Reports) addBySource(ctx context.Context, by grouping, a batch.Audit) error {
	at := dayOf(a)
	own := by.groupOf(at, a.Source)
	rest := sumsOf(a)
	rest.days = nil
	if a.Correction != nil {
		own.corrected.Errors += rest.Errors
		rest.Balance = batch.Balance{}
	}
	for _, share := range a.Balance.Shares {
		g := by.groupOf(at, share.Source)
		g.add(auditSums{sum: sum{Balance: share.Balance}, totals: share.Totals})
		g.replayed += share.Replayed
		rest.Balance = rest.Less(share.Balance)
		rest.totals = nil
	}
	own.add(rest)
	for _, amounts := range a.Balance.Amounts {
		g := by.groupOf(at, amounts.Source)
		g.add(auditSums{days: map[string]money{"": moneyOf(amounts)}})
		if a.Correction != nil {
			g.corrected.Out += amounts.Records
		}
	}
	switch {
	case a.Kind == batch.KindReplay && a.Cancelled != "":
		return r.followCancelled(ctx, by, a)
	case (a.Kind.IsLeftover() || a.Correction != nil) && a.Outcomes != batch.Outcomes{}:
		return r.moveEntries(ctx, by, a)
	}
	return nil
}

// followCancelled keeps the sources open whose entries a cancelled replay has taken back to ECS as one.
func (r *Reports) followCancelled(ctx context.Context, by grouping, a batch.Audit) error {
	within := map[*group]bool{}
	for entry, err := range r.Store.Entries(ctx, store.Filter{ReplayedBy: a.TxnID}) {
		if err != nil {
			return fmt.Errorf("read the entries: %w", err)
		}
		within[by.groupOf(dayOf(a), entry.Source)] = true
		maps.Copy(within, by.cancelled[entry.Attempt.TxnID])
	}
	by.cancelled[a.TxnID] = within
	delete(within, by.groupOf(dayOf(a), a.Source))
	for g := range within {
		g.inCancelled += a.Outcomes.Open
	}
	return nil
}

// moveEntries counts what a batch has sent to ECS under the sources of the entries.
func (r *Reports) moveEntries(ctx context.Context, by grouping, a batch.Audit) error {
	own := by.groupOf(dayOf(a), a.Source)
	filter := store.Filter{TxnID: a.TxnID, Kinds: batch.ErrorKinds, States: []batch.EntryState{batch.EntryOpen, batch.EntryReplayed, batch.EntryDiscarded}}
	for entry, err := range r.Store.Entries(ctx, filter) {
		if err != nil {
			return fmt.Errorf("read the entries: %w", err)
		}
		g := by.groupOf(dayOf(a), entry.Source)
		*countOf(&own.ecs, entry.State)--
		*countOf(&g.ecs, entry.State)++
		if a.Correction != nil {
			own.corrected.Errors--
			g.corrected.Errors++
		}
	}
	return nil
}

func countOf(outcomes *client.Fates, state batch.EntryState) *int64 {
	switch state {
	case batch.EntryReplayed:
		return &outcomes.Replayed
	case batch.EntryDiscarded:
		return &outcomes.Discarded
	}
	return &outcomes.Open
}

// net returns a source's balance with each record once, at the end that it has come to.
func (g *group) net() batch.Balance {
	b := g.Balance
	// An entry's earlier batch may not be among the chosen ones.
	replayed := max(min(g.replayed, b.Errors+g.corrected.Errors-g.ecs.Open-g.ecs.Discarded), 0)
	resumed := min(b.Resumed, b.Deferred)
	b = b.Less(batch.Balance{In: replayed, Errors: replayed, Resumed: resumed, Deferred: resumed})
	// Deferred records whose batch was cancelled come back in a replay.
	returned := min(g.replayed-replayed, b.Deferred)
	b = b.Less(batch.Balance{In: returned, Deferred: returned})
	// A correction does not know what else a record has been, or has become.
	b.Add(g.corrected)
	b.Filtered -= g.corrected.Out + g.corrected.Errors
	if b.Filtered < 0 {
		b.Created -= b.Filtered
		b.Filtered = 0
	}
	return b
}
