package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/pkg/client"
)

func (s *Service) sources(ctx context.Context, q client.SourceQuery) (all []client.Source, err error) {
	scopes, err := s.Store.Scopes(ctx)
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
	return all, err
}

// sourcesOf lays what collectors are waiting for over the marks, and the batches over both.
func (s *Service) sourcesOf(ctx context.Context, scope batch.Scope, withDone bool) ([]client.Source, error) {
	txns, batchesErr := s.Ledger.Txns(ctx, scope)
	waits, waitsErr := status.Waits(ctx, s.Status, scope)
	agents, err := s.Ledger.Agents(ctx, scope)
	unread, unreadErr := s.unread(ctx, scope)
	if err = errors.Join(err, batchesErr, waitsErr, unreadErr); err != nil {
		return nil, err
	}
	var all []client.Source
	for _, collector := range agents {
		marks, err := s.Ledger.Marks(ctx, scope, collector)
		if err != nil {
			return nil, err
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
			if u.Collector == collector && byName[u.Source].Step != "waiting" {
				byName[u.Source] = client.Source{Step: "unread", Since: u.Since, WaitingFor: "an operator, since it " + u.Reason}
			}
		}
		for name, source := range byName {
			hasBatch := slices.ContainsFunc(txns, func(b ledger.Txn) bool { return b.Collector == collector && b.Source.Name == name })
			source.Collector, source.Name = collector, name
			if !hasBatch && (withDone || source.Step != "done") {
				all = append(all, source)
			}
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
	return source
}

func (s *Service) cancel(ctx context.Context, txnID int64) error {
	txn, err := s.Ledger.Txn(ctx, txnID)
	if txn.Kind == batch.KindFlush {
		return conflict("batch %d closes what %s holds, which cannot go to ECS as a batch", txnID, txn.Source.Key)
	} else if err == nil {
		err = s.Ledger.Cancel(ctx, txnID, fmt.Sprint("cancelled by ", callerOf(ctx).name))
	}
	switch {
	case errors.Is(err, ledger.ErrNotFound):
		return missing("no batch %d is under way; see weir sources", txnID)
	case errors.Is(err, ledger.ErrStale):
		return conflict("batch %d has committed, and cannot be cancelled", txnID)
	case err != nil:
		return err
	}
	return s.changed(ctx, about{txn.Scope, txn.Run}, "cancelled batch %d, of %s", txnID, txn.Source.Name)
}
