package ecs

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/weir/weir/internal/courier"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// maxEntries is the most records in one replayed batch.
const maxEntries = 20_000

// Request says what to replay.
type Request struct {
	// Runs are those that rejected the entries. What the replay rejects is thus not replayed again.
	Runs []int64
	// Code is the entries' error code, or empty for all.
	Code string
	// Force lets records through that are too old to check for duplicates.
	Force bool
}

// Replay sends entries back into r's workflow, and closes them.
func (s *Service) Replay(ctx context.Context, r *run.Run, request Request) error {
	filter := store.Filter{Scope: r.Scope, Runs: request.Runs, Code: request.Code, Kinds: store.ErrorKinds}
	if err := s.resume(ctx, r, filter, request.Force); err != nil {
		return err
	}
	filter.Kinds = []store.Kind{store.KindRecord, store.KindRaw}
	if err := s.sendAll(ctx, r, filter, maxEntries, request.Force); err != nil {
		return err
	}
	filter.Kinds = []store.Kind{store.KindBatch}
	return s.sendAll(ctx, r, filter, 1, request.Force)
}

// FollowUp sends deferred records back until none is left.
func (s *Service) FollowUp(ctx context.Context, r *run.Run) error {
	filter := store.Filter{Scope: r.Scope, Kinds: []store.Kind{store.KindDeferred}}
	if err := s.resume(ctx, r, filter, false); err != nil {
		return err
	}
	return s.sendAll(ctx, r, filter, maxEntries, false)
}

// Recover closes the entries of replays that were published before a crash, and frees
// those of replays that committed nothing.
func (s *Service) Recover(ctx context.Context, r *run.Run) error {
	open, err := s.courier().Recover(ctx, r.Scope, ledger.ECS)
	if err != nil {
		return err
	}
	marks, keys, err := s.underWay(ctx, store.Filter{Scope: r.Scope})
	for _, batch := range open {
		if err == nil && marks[batch.Source.Key] == nil {
			err = s.courier().Abandon(ctx, batch)
		}
	}
	for _, key := range keys {
		if err == nil && marks[key] == nil {
			err = s.Store.Unbind(ctx, key)
		}
	}
	return err
}

// resume finishes the replays that a hint has committed in part.
func (s *Service) resume(ctx context.Context, r *run.Run, filter store.Filter, force bool) error {
	marks, keys, err := s.underWay(ctx, filter)
	for _, key := range keys {
		if err == nil && marks[key] != nil {
			err = s.send(ctx, r, key, marks[key], force)
		}
	}
	return err
}

// underWay returns the marks of a scope's replays, and the keys that matching entries are bound to.
func (s *Service) underWay(ctx context.Context, filter store.Filter) (map[string]*agent.Mark, []string, error) {
	filter.Bound = true
	keys := map[string]bool{}
	for entry, err := range s.Store.Entries(ctx, filter) {
		if err != nil {
			return nil, nil, err
		}
		keys[entry.BoundTo] = true
	}
	marks, err := s.Ledger.Marks(ctx, filter.Scope, ledger.ECS)
	return courier.MarksByKey(marks), slices.Sorted(maps.Keys(keys)), err
}

func (s *Service) sendAll(ctx context.Context, r *run.Run, filter store.Filter, perBatch int, force bool) error {
	for ctx.Err() == nil {
		key := rand.Text()
		bound, err := s.Store.Bind(ctx, key, filter, perBatch)
		if err != nil || bound == 0 {
			return err
		}
		if err := s.send(ctx, r, key, nil, force); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// send delivers the entries that are bound to key, from mark on if there is one.
func (s *Service) send(ctx context.Context, r *run.Run, key string, mark *agent.Mark, force bool) error {
	claim, err := s.describe(ctx, key)
	if err != nil {
		return err
	}
	claim.Scope, claim.Run, claim.Replay.Force = r.Scope, r.ID, force
	if mark != nil {
		claim = claim.Rest(mark.Position)
	}
	s.Found(claim.Source.Size)
	_, err = s.courier().Deliver(ctx, claim, mark)
	return err
}

func (s *Service) courier() courier.Courier {
	return courier.Courier{Ledger: s.Ledger, Bus: s.Bus, Origin: courier.Origin{
		Open: s.open,
		Dispose: func(ctx context.Context, batch ledger.Batch) error {
			return s.Store.CloseEntries(ctx, batch.Source.Key, batch.Attempt.TxnID)
		},
	}}
}
