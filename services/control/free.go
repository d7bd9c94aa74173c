package control

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// purpose is why entries are freed.
type purpose int

const (
	toChange purpose = iota
	// toPreview is refused as toChange would be, but frees nothing.
	toPreview
	toReplay
)

// free makes the chosen entries fit to be changed or replayed. A replay that was stopped
// leaves its entries bound together, and the next would send them all.
func (s *Service) free(ctx context.Context, chosen store.Filter, why purpose) error {
	counts, err := s.Store.CountEntries(ctx, chosen)
	if err != nil {
		return err
	}
	return s.freeCounted(ctx, counts, why)
}

func requireOneContext(counts []store.Count) error {
	contexts := map[string]bool{}
	for _, count := range counts {
		contexts[count.Scope.Context()] = true
	}
	if len(contexts) > 1 {
		return conflict("the entries are of the contexts %s; choose one with --context", strings.Join(slices.Sorted(maps.Keys(contexts)), " and "))
	}
	return nil
}

func (s *Service) freeCounted(ctx context.Context, counts []store.Count, why purpose) error {
	if err := requireOneContext(counts); err != nil {
		return err
	}
	scopes, among := map[string]batch.Scope{}, map[string]int64{}
	for _, count := range counts {
		scopes[count.BoundTo] = count.Scope
		among[count.BoundTo] += count.Entries
	}
	delete(among, "")
	for key, entries := range among {
		all, err := s.Store.CountEntries(ctx, store.Filter{BoundTo: key})
		for _, count := range all {
			entries -= count.Entries
		}
		collected := strings.HasPrefix(key, store.CollectorKey)
		switch {
		case err != nil || why == toReplay && (entries == 0 || collected):
		case collected:
			err = conflict("another workflow is collecting some of the entries")
		default:
			err = s.void(ctx, scopes[key], key, why)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// void commits an empty batch for a replay's key. After that no copy of its bytes can
// commit, so its entries can be let go.
func (s *Service) void(ctx context.Context, scope batch.Scope, key string, why purpose) error {
	unfinished := conflict("some of the entries are part of a replay that has not finished; wait for it, or run it again whole")
	txns, err := s.Ledger.Txns(ctx, scope)
	if i := slices.IndexFunc(txns, func(b ledger.Txn) bool { return b.Source.Key == key }); i >= 0 && why == toReplay && txns[i].Claimed {
		return nil // its own replay is sending them
	} else if i >= 0 {
		return unfinished
	}
	if err == nil && why == toPreview {
		marks, err := s.Ledger.Marks(ctx, scope, batch.KindReplay.Collector())
		if slices.ContainsFunc(marks, func(m agent.Mark) bool { return m.Key == key }) { // which would refuse the claim
			return unfinished
		}
		return err
	}
	if err != nil {
		return err
	}
	part := batch.Part{
		Kind: batch.KindReplay, Scope: scope, By: s.Cache.Name, Collector: batch.KindReplay.Collector(),
		Source: agent.Source{Key: key, Name: "void"}, Replay: &batch.Replay{Void: true},
	}
	err = ship.Void(ctx, s.Ledger, part, func() error { return s.Store.Unbind(ctx, key) })
	if errors.Is(err, ship.ErrContested) {
		return unfinished
	}
	return err
}
