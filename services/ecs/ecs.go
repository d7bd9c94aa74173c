// Package ecs is the error correction service. It keeps what processors set aside,
// and is the collector that sends it back: rejected records and cancelled batches when
// someone asks. It also schedules the flushes of keyed state, and of deferred records.
package ecs

import (
	"context"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
)

// Service keeps the entries of all workflows.
type Service struct {
	Store  store.ECS
	Ledger ledger.Claims
	State  keyed.Reader
	Status status.Store
	Bus    bus.Bus
	Cache  *run.Cache
	// Found is told the size of each replay.
	Found func(bytes int64)
	// FlushAtEnd has a run leave nothing open.
	FlushAtEnd bool
}

// Keep stores what arrives until ctx ends.
func (s *Service) Keep(ctx context.Context) {
	s.Bus.ECS.Receive(ctx, func(ctx context.Context, message bus.ECSMessage) error {
		if message.Final == nil {
			ctx, span := telemetry.Begin(ctx, message.TxnID, "keep entries")
			return span.End(s.Store.StageEntries(ctx, message.Attempt, message.Pieces))
		}
		ctx, span := telemetry.Begin(ctx, message.TxnID, "settle entries")
		return span.End(s.finalise(ctx, message))
	})
}

func (s *Service) finalise(ctx context.Context, message bus.ECSMessage) error {
	var stored int64
	audit := message.Final.Audit
	// Most batches win at their first attempt and set nothing aside, which spares a write.
	if audit == nil || message.Number > 1 || audit.Entries() > 0 || slices.ContainsFunc(audit.Outputs, mayBeRefused) {
		var err error
		if stored, err = s.Store.FinaliseEntries(ctx, message.Attempt); err != nil {
			return err
		}
	}
	for key := range strings.FieldsSeq(message.Final.Closes) {
		if err := s.Store.CloseEntries(ctx, key, message.TxnID); err != nil {
			return err
		}
	}
	if audit != nil {
		audit.Missing = max(audit.Entries()-stored, 0)
		crashpoint.Reach(crashpoint.Settled)
	}
	return s.Bus.Events.Send(ctx, bus.EventMessage{Attempt: message.Attempt, Final: message.Final})
}

// Serve replays and follows up for the served runs until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	defer telemetry.Gauge("weir.ecs.backlog", "Entries that wait in ECS for a person.", s.backlog)()
	s.Cache.Serve(ctx, s.Bus, "ecs", func(r store.Run) bool { return !r.IsPreview() }, func(r *run.Run) run.Worker { return s.Begin(r) })
}

func (s *Service) backlog(ctx context.Context) (map[string]int64, error) {
	counts, err := s.Store.CountEntries(ctx, store.Filter{Kinds: batch.ErrorKinds})
	backlog := map[string]int64{}
	for _, count := range counts {
		backlog[count.Scope.Workflow()] += count.Entries
	}
	return backlog, err
}

// mayBeRefused is true of all but a file. A receiver may have refused records before a crash, and taken them after it.
func mayBeRefused(output batch.Output) bool { return output.SHA256 == "" }
