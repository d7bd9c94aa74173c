// Package events is the service that stores events and the audit of each batch, and
// passes events on to whoever is to be notified.
package events

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// Ledger is told when a part has been audited.
type Ledger interface {
	MarkPublished(ctx context.Context, txnID int64) error
}

// Service keeps the events of all runs.
type Service struct {
	Store  store.Store
	System *system.System
	Ledger Ledger
	Bus    bus.Bus
	// Follow is shown each event as it arrives, before its batch's outcome is known.
	Follow func(batch.Event)
}

// Serve stores what arrives until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	s.Bus.Events.Receive(ctx, func(ctx context.Context, message bus.EventMessage) error {
		if message.Trail != nil {
			return s.Store.StageTrail(ctx, message.Attempt, *message.Trail)
		}
		if message.Usage != nil {
			return s.Store.StageUsage(ctx, message.Attempt, *message.Usage)
		}
		if message.Final == nil {
			return s.keep(ctx, message.Attempt, message.Events...)
		}
		ctx, span := telemetry.Begin(ctx, message.TxnID, "audit")
		return span.End(s.finalise(ctx, message.Attempt, message.Final))
	})
}

func (s *Service) keep(ctx context.Context, attempt agent.Attempt, events ...batch.Event) error {
	for _, event := range events {
		s.Follow(event)
	}
	return s.Store.StageEvents(ctx, attempt, events)
}

// finalise is the last step of publishing a batch.
func (s *Service) finalise(ctx context.Context, winner agent.Attempt, final *bus.Finalisation) error {
	audit := final.Audit
	if err := s.Store.FinaliseEvents(ctx, winner, audit, final.Events...); err != nil || audit == nil {
		return err
	}
	if audit.Missing > 0 {
		err := s.keep(ctx, agent.Attempt{}, batch.Event{
			ID: fmt.Sprint("missing-", audit.TxnID), Time: time.Now().UTC(), Type: batch.TypeAlert, Level: batch.Error, Scope: audit.Scope, Run: audit.Run, Agent: "ecs",
			Message: fmt.Sprintf("%d entries of batch %d, from %s, were lost on the bus", audit.Missing, audit.TxnID, audit.Source),
		})
		if err != nil {
			return err
		}
	}
	crashpoint.Reach(crashpoint.Audited)
	err := s.Ledger.MarkPublished(ctx, winner.TxnID)
	crashpoint.Reach(crashpoint.Published)
	return err
}
