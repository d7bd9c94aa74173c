package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/weir/weir/internal/audit"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Sources shows how far sources have come, and takes an operator's word on those that are stuck.
type Sources struct {
	Store  Store
	Ledger interface {
		Ledger
		SetPublication(ctx context.Context, txnID int64, staged int, was, now ledger.Publication) error
	}
	Status status.Store
}

// List returns the sources that are under way or waiting, and on request those that are done.
func (s *Sources) List(ctx context.Context, q client.SourceQuery) (all []client.Source, err error) {
	scopes, err := s.Store.Scopes(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the workflows: %w", err)
	}
	for _, scope := range scopes {
		if q.Workflow != "" && q.Workflow != scope.Workflow() {
			continue
		}
		found, err := s.sourcesOf(ctx, scope, q.All)
		all = append(all, found...)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// sourcesOf lays what collectors are waiting for over the checkpoints, and the batches over both.
func (s *Sources) sourcesOf(ctx context.Context, scope batch.Scope, withDone bool) ([]client.Source, error) {
	txns, batchesErr := s.Ledger.Txns(ctx, scope)
	waits, waitsErr := status.Waits(ctx, s.Status, scope)
	agents, err := s.Ledger.Agents(ctx, scope)
	unread, unreadErr := audit.Unread(ctx, s.Store, scope)
	if err = errors.Join(err, batchesErr, waitsErr, unreadErr); err != nil {
		return nil, fmt.Errorf("list the sources of %s: %w", scope, err)
	}
	var all []client.Source
	for _, collector := range agents {
		marks, err := s.Ledger.Marks(ctx, scope, collector)
		if err != nil {
			return nil, fmt.Errorf("read the checkpoints: %w", err)
		}
		byName := map[string]client.Source{}
		for _, mark := range marks {
			source := client.Source{Position: mark.Position.Offset, Step: "done", Since: mark.Time}
			if !mark.Done {
				source.Step, source.WaitingFor = "waiting", "the rest of it"
			}
			if !mark.Time.Before(byName[mark.Name].Since) { // a name may have been used again
				byName[mark.Name] = source
			}
		}
		for _, wait := range waits[collector] {
			if known := byName[wait.Source]; known.Step != "done" || known.Since.Before(wait.Since) {
				byName[wait.Source] = client.Source{Position: known.Position, Step: "waiting", Since: wait.Since, WaitingFor: wait.Reason}
			}
		}
		for _, u := range unread {
			known := byName[u.Source]
			switch {
			case u.Gap || u.Collector != collector:
				continue
			case known.Step != "waiting":
				known = client.Source{Since: u.Since, WaitingFor: "an operator, since it " + u.Reason}
			}
			known.Step = "unread"
			byName[u.Source] = known
		}
		for name, source := range byName {
			hasBatch := slices.ContainsFunc(txns, func(b ledger.Txn) bool { return b.Collector == collector && b.Source.Name == name })
			source.Collector, source.Name = collector, name
			if !hasBatch && (withDone || source.Step != "done") {
				all = append(all, source)
			}
		}
	}
	for _, u := range unread {
		if u.Gap {
			all = append(all, client.Source{Collector: u.Collector, Name: u.Source, Step: "unread", Since: u.Since, WaitingFor: "its sender, since it " + u.Reason})
		}
	}
	for _, txn := range txns {
		all = append(all, describeBatch(txn))
	}
	for i := range all {
		all[i].Workflow, all[i].Context = scope.Workflow(), scope.Context()
	}
	slices.SortStableFunc(all, func(a, b client.Source) int {
		return cmp.Or(cmp.Compare(a.Collector, b.Collector), cmp.Compare(a.Name, b.Name))
	})
	return all, nil
}

func describeBatch(b ledger.Txn) client.Source {
	source := client.Source{Collector: b.Collector, Name: b.Source.Name, Position: b.Source.From.Offset, TxnID: b.Attempt.TxnID, Holder: b.By, Since: b.At}
	switch {
	case b.State == ledger.Published:
		source.Step = "published"
		source.Position = b.Effects.Position.Offset
		source.WaitingFor = "its disposal"
	case b.State == ledger.Committed:
		source.Step = "committed"
		source.Position = b.Effects.Position.Offset
		source.Holder = b.Holder
		source.WaitingFor = "its publication and audit"
	case b.Leased:
		source.Step, source.Holder = "processing", b.Holder
	case b.Waiting:
		source.Step, source.WaitingFor = "shipped", "a free worker"
	default:
		source.Step, source.WaitingFor = "claimed", "a processor"
	}
	if b.Failure != nil {
		source.WaitingFor = "another try after: " + b.Failure.Message
	} else if !b.Claimed && !b.Leased {
		source.Holder, source.WaitingFor = "", "a run to take it up"
	}
	if b.Cancel != "" && b.State == ledger.Open {
		source.Step, source.WaitingFor = "cancelled", "a run to send it to ECS; it was "+b.Cancel
	}
	return source
}

// Cancel sends a batch that has not committed to ECS.
func (s *Sources) Cancel(ctx context.Context, txnID int64) error {
	gone := refusal.NotFound("no batch %d is under way; see weir sources", txnID)
	txn, err := s.Ledger.Txn(ctx, txnID)
	switch {
	case errors.Is(err, ledger.ErrNotFound):
		return gone
	case err != nil:
		return fmt.Errorf("read batch %d: %w", txnID, err)
	case txn.Kind == batch.KindFlush:
		return refusal.Conflict("batch %d closes what %s holds, which cannot go to ECS as a batch", txnID, txn.Source.Key)
	}
	switch err := s.Ledger.Cancel(ctx, txnID, "cancelled by "+journal.User(ctx)); {
	case errors.Is(err, ledger.ErrNotFound):
		return gone
	case errors.Is(err, ledger.ErrStale):
		return refusal.Conflict("batch %d has committed, and cannot be cancelled", txnID)
	case err != nil:
		return fmt.Errorf("cancel batch %d: %w", txnID, err)
	}
	return journal.Change(ctx, s.Store, journal.About{Scope: txn.Scope, Run: txn.Run}, "cancelled batch %d, of %s", txnID, txn.Source.Name)
}

// Resolve takes an operator's word on the first of a batch's outputs that is in doubt.
func (s *Sources) Resolve(ctx context.Context, txnID int64, how client.Resolution) error {
	txn, err := s.Ledger.Txn(ctx, txnID)
	if err != nil && !errors.Is(err, ledger.ErrNotFound) {
		return fmt.Errorf("read the batch: %w", err)
	}
	i := txn.InDoubt()
	if i < 0 {
		return refusal.NotFound("batch %d has no output that is in doubt; see weir audit", txnID)
	}
	was := txn.Publications[i]
	now := ledger.Publication{}
	verdict := "lost"
	if how.Received {
		now, verdict = ledger.Publication{Done: true, Delivery: was.Delivery}, "received"
	} else if txn.Effects.Staged[i].Copy == nil {
		return refusal.Conflict("weir has no copy of %s; put its staged file back, and run the workflow again", was.Delivery.Location)
	}
	err = s.Ledger.SetPublication(ctx, txnID, i, was, now)
	if errors.Is(err, ledger.ErrStale) {
		return refusal.Conflict("batch %d is being tried again just now; repeat this command", txnID)
	} else if err != nil {
		return fmt.Errorf("record the answer: %w", err)
	}
	return journal.Change(ctx, s.Store, journal.About{Scope: txn.Scope, Run: txn.Run}, "said that %s, of batch %d, was %s", was.Delivery.Location, txnID, verdict)
}

// Dismiss takes an operator's word that a source need not be read.
func (s *Sources) Dismiss(ctx context.Context, d client.Dismissal) error {
	scopes, err := run.ScopesIn(ctx, s.Store, client.Place{Workflow: d.Workflow, Context: d.Context})
	if err != nil {
		return err
	}
	found := map[batch.Scope][]store.Unread{}
	for _, scope := range scopes {
		all, err := audit.Unread(ctx, s.Store, scope)
		if err != nil {
			return err
		}
		all = slices.DeleteFunc(all, func(u store.Unread) bool { return u.Source != d.Source && path.Base(u.Source) != d.Source })
		if len(all) > 0 {
			found[scope] = all
		}
	}
	if len(found) > 1 {
		return refusal.Conflict("%s is unread in %v; choose one with --workflow or --context", d.Source, slices.Sorted(maps.Keys(found)))
	}
	for scope, chosen := range found {
		return s.dismissIn(ctx, scope, chosen, d)
	}
	return refusal.NotFound("no source %q is unread; see weir sources", d.Source)
}

func (s *Sources) dismissIn(ctx context.Context, scope batch.Scope, chosen []store.Unread, d client.Dismissal) error {
	if other := chosen[len(chosen)-1].Source; other != chosen[0].Source {
		return refusal.Conflict("both %s and %s are unread; give the whole name", chosen[0].Source, other)
	}
	err := store.UnreadOf(scope).Change(ctx, s.Store, func(all map[string]store.Unread) error {
		for _, u := range chosen {
			u.Dismissed = true
			all[u.Key()] = u
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("dismiss the source: %w", err)
	}
	return journal.Change(ctx, s.Store, journal.About{Scope: scope}, "dismissed the unread source %s: %s", chosen[0].Source, d.Reason)
}
