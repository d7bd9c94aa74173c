package control

import (
	"context"
	"fmt"
	"iter"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// describeEach yields what describe makes of each stored thing, up to the first error.
func describeEach[Stored, Shown any](stored iter.Seq2[Stored, error], describe func(Stored) (Shown, error)) iter.Seq2[Shown, error] {
	return func(yield func(Shown, error) bool) {
		for thing, err := range stored {
			var shown Shown
			if err == nil {
				shown, err = describe(thing)
			}
			if !yield(shown, err) || err != nil {
				return
			}
		}
	}
}

// Audits yields the audit of each batch that has been published.
func (s *Service) Audits(ctx context.Context) iter.Seq2[client.Audit, error] {
	return s.audits(ctx, store.Page{})
}

func (s *Service) audits(ctx context.Context, page store.Page) iter.Seq2[client.Audit, error] {
	return describeEach(s.Store.Audits(ctx, 0, page), func(a store.Audit) (client.Audit, error) {
		audit := client.Audit{
			TxnID: a.TxnID, Workflow: a.Scope.Workflow(), Run: a.Run, Committed: a.Committed,
			Collector: a.Collector, Source: a.Source, From: a.From, To: a.To,
			Balance: client.Sheet{Total: client.Balance(a.Balance.Total)}, Cancelled: a.Cancelled, Outputs: a.Outputs, Tables: a.Tables,
		}
		for _, line := range a.Balance.Agents {
			audit.Balance.Agents = append(audit.Balance.Agents, client.AgentBalance{Agent: line.Agent, Balance: client.Balance(line.Balance)})
		}
		if err := a.Balance.Check(); err != nil {
			audit.Fault = err.Error()
		} else if a.Missing > 0 {
			audit.Fault = fmt.Sprintf("%d of its %d entries did not reach ECS", a.Missing, a.Entries())
		}
		return audit, nil
	})
}

// Batches returns the batches that the ledger holds.
func (s *Service) Batches(ctx context.Context) ([]client.Batch, error) {
	scopes, err := s.Store.Scopes(ctx)
	all := []client.Batch{}
	for _, scope := range scopes {
		batches, err := s.Ledger.Batches(ctx, scope)
		if err != nil {
			return nil, err
		}
		for _, b := range batches {
			all = append(all, client.Batch{
				TxnID: b.Attempt.TxnID, Workflow: scope.Workflow(), Run: b.Run, Source: b.Source.Name, Step: string(b.State), Attempt: b.Attempt.Number,
			})
		}
	}
	return all, err
}

// Events yields the events.
func (s *Service) Events(ctx context.Context) iter.Seq2[client.Event, error] {
	return s.events(ctx, store.Page{})
}

func (s *Service) events(ctx context.Context, page store.Page) iter.Seq2[client.Event, error] {
	return describeEach(s.Store.Events(ctx, page), func(e store.Event) (client.Event, error) {
		return client.Event{
			ID: e.Place, Time: e.Time, Level: string(e.Level), Workflow: e.Scope.Workflow(), Run: e.Run, Agent: e.Agent, Message: e.Message,
		}, nil
	})
}
