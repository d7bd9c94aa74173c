// Package ecs is the error correction service. It keeps what processors set aside,
// and is the collector that sends it back: rejected records and cancelled batches when
// someone asks, and deferred records by itself.
package ecs

import (
	"context"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
)

// Service keeps the entries of all workflows.
type Service struct {
	Store  store.ECS
	Ledger ledger.Ledger
	Bus    bus.Bus
	// Found is told the size of each replay.
	Found func(bytes int64)
}

// Serve stores what arrives until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	s.Bus.ECS.Receive(ctx, func(ctx context.Context, message bus.ECSMessage) error {
		if message.Settle {
			return s.Store.SettleEntries(ctx, message.Attempt)
		}
		return s.Store.StageEntries(ctx, message.Attempt, message.Pieces)
	})
}
