// Package events is the service that stores events and the audit of each batch, and
// passes events on as they come.
package events

import (
	"context"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/store"
)

// Service keeps the events of all runs.
type Service struct {
	Store store.Events
	Bus   bus.Bus
	// Follow is shown each event as it arrives, before its batch's fate is known.
	Follow func(store.Event)
}

// Serve stores what arrives until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	s.Bus.Events.Receive(ctx, func(ctx context.Context, message bus.EventMessage) error {
		if message.Settle {
			return s.Store.SettleEvents(ctx, message.Attempt, message.Audit)
		}
		for _, event := range message.Events {
			s.Follow(event)
		}
		return s.Store.StageEvents(ctx, message.Attempt, message.Events)
	})
}
