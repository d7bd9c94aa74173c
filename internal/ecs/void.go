package ecs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/pkg/agent"
)

// void fences off a replay's key with an empty batch, so that its entries can be let go.
func (ed *Editor) void(ctx context.Context, scope batch.Scope, key string, why purpose) error {
	unfinished := refusal.Conflict("some of the entries are part of a replay that has not finished; wait for it, or run it again whole")
	txns, err := ed.Ledger.Txns(ctx, scope)
	if err != nil {
		return fmt.Errorf("list the open batches: %w", err)
	}
	if i := slices.IndexFunc(txns, func(t ledger.Txn) bool { return t.Source.Key == key }); i >= 0 {
		if why == toReplay && txns[i].Claimed {
			return nil // its own replay is sending them
		}
		return unfinished
	}
	if why == toPreview {
		marks, err := ed.Ledger.Marks(ctx, scope, batch.KindReplay.Collector())
		if slices.ContainsFunc(marks, func(m agent.Mark) bool { return m.Key == key }) { // which would refuse the claim
			return unfinished
		}
		return err
	}
	part := batch.Part{
		Kind: batch.KindReplay, Scope: scope, By: ed.Name, Collector: batch.KindReplay.Collector(),
		Source: agent.Source{Key: key, Name: "void"}, Replay: &batch.Replay{Void: true},
	}
	err = ship.CommitEmpty(ctx, ed.Ledger, part, func() error { return ed.Store.Unbind(ctx, key) })
	if errors.Is(err, ship.ErrContested) {
		return unfinished
	}
	return err
}
