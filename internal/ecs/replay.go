package ecs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/replay"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

// Replay plans the replay of the chosen entries, as they were previewed, and gives start the runs.
func (ed *Editor) Replay(ctx context.Context, request client.Replay, start func(plans []store.Run) error) error {
	intent := intentOf(ctx, client.ActionReplay, request.Select)
	return ed.withPreview(ctx, intent, client.ActionReplay, request.Select, func(chosen client.Selection) error {
		request.Select = chosen
		plans, err := ed.PlanReplay(ctx, request)
		if err != nil {
			return err
		}
		return start(plans)
	})
}

// PlanReplay returns a run for each workflow and set of variables that has left such entries.
func (ed *Editor) PlanReplay(ctx context.Context, request client.Replay) (plans []store.Run, err error) {
	filter, err := ed.pin(ctx, request.Select)
	if err != nil {
		return nil, err
	}
	filter.TriesBelow = request.MaxTries
	if err := ed.free(ctx, filter, toReplay); err != nil {
		return nil, err
	}
	counts, err := ed.Store.CountEntries(ctx, filter)
	if err != nil {
		return nil, fmt.Errorf("count the entries: %w", err)
	}
	for _, count := range counts {
		if request.Received && count.Code != batch.CodeRefused && count.Code != batch.CodeMaybeSent {
			return nil, refusal.Invalid("no receiver can have the entries with the code %s; choose only those that are %s or %s", count.Code, batch.CodeRefused, batch.CodeMaybeSent)
		}
	}
	for _, count := range slices.CompactFunc(counts, func(a, b store.Count) bool { return a.Run == b.Run }) {
		plan, err := run.PlanLike(ctx, ed.Store, count.Run, request)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(plans, func(p store.Run) bool {
			return p.Scope == plan.Scope && p.Dir == plan.Dir && p.Version == plan.Version && maps.Equal(p.Vars, plan.Vars)
		})
		if i < 0 {
			filter.Place = store.PlaceOf(plan.Scope)
			plan.Replay = &store.Replay{Filter: filter, Force: request.Force, Received: request.Received}
			i = len(plans)
			plans = append(plans, plan)
		}
		plans[i].Replay.Runs = append(plans[i].Replay.Runs, count.Run)
	}
	return plans, nil
}

// Open returns the entries that match as one source. A cancelled batch is its own bytes alone.
func Open(ctx context.Context, from store.ECS, filter store.Filter) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		buffered := bufio.NewWriterSize(writer, 64<<10)
		err := write(ctx, from, filter, buffered)
		writer.CloseWithError(errors.Join(err, buffered.Flush()))
	}()
	return reader
}

func write(ctx context.Context, from store.ECS, filter store.Filter, to io.Writer) error {
	filter.WithData = true
	var headers replay.Writer
	var header []byte
	for entry, err := range from.Entries(ctx, filter) {
		if err != nil {
			return fmt.Errorf("read the entries: %w", err)
		}
		if header, err = headers.AppendHeader(header[:0], &entry); err != nil {
			return fmt.Errorf("encode entry %d: %w", entry.ID, err)
		}
		if _, err := to.Write(header); err != nil {
			return err
		}
		if entry.Data != nil {
			_, err = to.Write(entry.Data)
		} else {
			err = copyContent(ctx, from, entry, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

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
func (ed *Editor) free(ctx context.Context, chosen store.Filter, why purpose) error {
	counts, err := ed.Store.CountEntries(ctx, chosen)
	if err != nil {
		return fmt.Errorf("count the entries: %w", err)
	}
	return ed.freeCounted(ctx, counts, why)
}

func requireOneContext(counts []store.Count) error {
	contexts := map[string]bool{}
	for _, count := range counts {
		contexts[count.Scope.Context()] = true
	}
	if len(contexts) > 1 {
		return refusal.Conflict("the entries are of the contexts %s; choose one with --context", strings.Join(slices.Sorted(maps.Keys(contexts)), " and "))
	}
	return nil
}

// freeCounted frees entries that have been counted by the replay to which they are bound.
func (ed *Editor) freeCounted(ctx context.Context, counts []store.Count, why purpose) error {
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
		all, err := ed.Store.CountEntries(ctx, store.Filter{BoundTo: key})
		if err != nil {
			return fmt.Errorf("count the entries: %w", err)
		}
		for _, count := range all {
			entries -= count.Entries
		}
		collected := strings.HasPrefix(key, store.CollectorKey)
		if why == toReplay && (entries == 0 || collected) {
			continue
		}
		if collected {
			return refusal.Conflict("another workflow is collecting some of the entries")
		}
		if err := ed.void(ctx, scopes[key], key, why); err != nil {
			return err
		}
	}
	return nil
}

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
