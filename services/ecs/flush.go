package ecs

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

func (c *Collection) flushAtEnd(ctx context.Context) (step, error) {
	when := batch.Flush{Until: c.run.Started, Ending: true}
	switch request := c.run.Replay; {
	case c.FlushAtEnd || request != nil && request.Flush:
		when.Until = when.Until.AddDate(100, 0, 0)
		when.All = true
	case request != nil || c.run.Rerate != nil: // it has read no new source, so only what waits for no time may close
		when.Until = agent.AtOnce
	}
	return c.flushDue(ctx, when)
}

func (c *Collection) flushAtStop(ctx context.Context) (step, error) {
	return c.flushDue(ctx, batch.Flush{Ending: true, All: c.run.Watch})
}

// flushDue sends at most one flush for each log: upstream first, and an agent's partitions at once.
func (c *Collection) flushDue(ctx context.Context, when batch.Flush) (all step, _ error) {
	for _, n := range c.run.Workflow.Plan.Nodes {
		if n.Logs == nil {
			continue
		}
		steps := make([]step, len(n.Logs))
		var flushing errgroup.Group
		for i, log := range n.Logs {
			flushing.Go(func() (err error) {
				steps[i], err = c.flush(ctx, log, when)
				return err
			})
		}
		if err := flushing.Wait(); err != nil {
			return noneLeft, err
		}
		if last := slices.Max(steps); last != noneLeft { // more is on its way to those downstream
			all = max(all, last)
			when = batch.Flush{}
		}
	}
	return all, nil
}

// flush sends one, if anything is due. It names only the log, which the processor reads itself.
func (c *Collection) flush(ctx context.Context, log keyed.Log, when batch.Flush) (step, error) {
	due, err := keyed.Flusher{From: c.State, Scope: c.run.Scope, Log: log, Flush: when}.IsDue(ctx)
	if err != nil || !due {
		return noneLeft, err
	}
	source := agent.Source{Key: log.Name, Name: log.Source, Compression: keyed.Compression}
	effects, err := c.shipper.Send(ctx, batch.Part{Kind: log.Kind, Collector: log.Kind.Collector(), Source: source, Flush: &when}, nil)
	switch {
	case errors.Is(err, ship.ErrSourceGone), errors.Is(err, ship.ErrContested):
		return othersAtWork, nil
	case effects.More:
		return sent, nil
	}
	return noneLeft, err
}

// followUp sends one batch of deferred records.
func (c *Collection) followUp(ctx context.Context) (all step, _ error) {
	byRun, err := keyed.Deferred(ctx, c.State, c.run.Scope)
	if err != nil {
		return noneLeft, err
	}
	for _, id := range slices.Sorted(maps.Keys(byRun)) {
		resumes, err := c.run.Resumes(ctx, id)
		if err != nil {
			return noneLeft, err
		}
		if !resumes {
			continue
		}
		last, err := c.flush(ctx, keyed.DeferredLog(id), batch.Flush{})
		if err != nil {
			return noneLeft, err
		}
		if last != othersAtWork { // it may have deferred some again
			return sent, nil
		}
		all = othersAtWork
	}
	last, err := c.followUpEntries(ctx)
	return max(all, last), err
}
