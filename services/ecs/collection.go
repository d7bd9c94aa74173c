package ecs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/gaps"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
)

// restInterval keeps a record from being deferred over and over, without a pause,
// while the batch that holds its key is at work.
const restInterval = time.Second

// Collection is what ECS sends into one run.
type Collection struct {
	*Service
	run      *run.Run
	shipper  ship.Shipper
	gaps     gaps.Reviewer
	newFiles newFiles
}

// Begin returns the collection of a run.
func (s *Service) Begin(r *run.Run) *Collection {
	c := &Collection{Service: s, run: r, gaps: gaps.Reviewer{Cache: s.Cache, Run: r}}
	c.shipper = r.Shipper(s.Ledger, ship.Origin{Carried: true, Open: s.openEntries, Dispose: c.dispose})
	return c
}

func (c *Collection) dispose(ctx context.Context, txn ledger.Txn) error {
	switch {
	case txn.Flush != nil:
		return nil
	case txn.Replay.Void:
		return c.Store.Unbind(ctx, txn.Source.Key)
	}
	return c.Store.CloseEntries(ctx, txn.Source.Key, txn.Attempt.TxnID)
}

// step is what came of an attempt to send some entries.
type step int

const (
	noneLeft step = iota
	// othersAtWork means that another service is sending all that is left.
	othersAtWork
	// sent means that there may be more.
	sent
)

// Drain sends all that the run is to replay, then deferred records until none is left, and
// then flushes what is due and names what is missing. It is for a run that has the ledger to itself.
func (c *Collection) Drain(ctx context.Context) error {
	err := c.recover(ctx, false)
	for _, send := range []func(context.Context) (step, error){c.replay, c.followUp, c.flushAtEnd} {
		err = untilDone(ctx, err, send)
	}
	if err != nil {
		return err
	}
	return c.gaps.AtEnd(ctx)
}

// FollowUpDuring sends deferred records while work goes on, which leaves Drain few of them.
// Drain also meets again whatever fails here.
func (c *Collection) FollowUpDuring(ctx context.Context, work func()) {
	working, ended := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		for retry.Sleep(working, restInterval) == nil {
			_, _ = c.followUp(ctx)
		}
	})
	work()
	ended()
	following.Wait()
}

// Stop is Drain for such a run that has watched. It closes files, but no aggregate.
func (c *Collection) Stop(ctx context.Context) error {
	err := untilDone(ctx, untilDone(ctx, c.recover(ctx, false), c.followUp), c.flushAtStop)
	if err != nil {
		return err
	}
	return c.gaps.Close(ctx)
}

func untilDone(ctx context.Context, err error, send func(context.Context) (step, error)) error {
	for last := sent; last == sent && err == nil; {
		last, err = send(ctx)
	}
	return err
}

// Leave implements [run.Worker]. A tick leaves nothing going.
func (*Collection) Leave() {}

// Tick implements [run.Worker].
func (c *Collection) Tick(ctx context.Context, progress store.Progress) (time.Duration, error) {
	if err := c.recover(ctx, progress.Outcome == store.Stopped); err != nil {
		return 0, err
	}
	switch {
	case progress.Outcome != "":
		return restAfter(run.PollInterval)(c.windUp(ctx, progress))
	case c.run.Watch:
		return restAfter(restInterval)(c.keepUp(ctx))
	case c.run.Replay == nil:
		return run.PollInterval, nil // by its end, no key is held by an open batch of its own
	case progress.State == store.Waiting && !progress.Began:
		return run.PollInterval, nil
	case progress.State == store.Queued:
		return 0, c.run.Start(ctx)
	}
	switch last, err := c.replay(ctx); {
	case err != nil || last == sent:
		return 0, err
	case last == othersAtWork:
		return restInterval, nil
	}
	return 0, c.run.Finish(ctx)
}

// restAfter returns how to rest after a step: not at all, if there is more to send.
func restAfter(rest time.Duration) func(step, error) (time.Duration, error) {
	return func(last step, err error) (time.Duration, error) {
		if last == sent {
			return 0, err
		}
		return rest, err
	}
}

// keepUp follows up, flushes and names what is missing, for a run that watches.
func (c *Collection) keepUp(ctx context.Context) (step, error) {
	if !c.run.Buffers {
		_, err := c.followUp(ctx)
		return noneLeft, err
	}
	// What was read by then has been deferred by now, if at all.
	until, err := status.ReadUntil(ctx, c.Status, c.run.Scope, c.run.Collectors)
	if err != nil {
		return noneLeft, err
	}
	if _, err = c.followUp(ctx); err != nil { // files can still be closed while the store cannot be reached
		until = time.Time{}
	}
	last, flushErr := c.flushDue(ctx, batch.Flush{Until: until})
	return last, errors.Join(err, flushErr, c.gaps.During(ctx, until))
}

// windUp does what is left of a run that takes no more sources.
func (c *Collection) windUp(ctx context.Context, progress store.Progress) (step, error) {
	txns, err := c.Ledger.Txns(ctx, c.run.Scope)
	last, flushRest := noneLeft, c.flushAtStop
	reviewGaps := c.gaps.Close
	if progress.Outcome == store.Done && err == nil {
		last, err = c.followUp(ctx)
		flushRest = c.flushAtEnd
		reviewGaps = c.gaps.AtEnd
	}
	if err != nil || last != noneLeft || !c.run.Buffers || progress.Drained || progress.Aborts() ||
		slices.ContainsFunc(txns, func(b ledger.Txn) bool { return b.Run == c.run.ID }) {
		return noneLeft, err
	}
	if last, err = flushRest(ctx); err != nil || last != noneLeft {
		return last, err
	}
	if err := reviewGaps(ctx); err != nil {
		return noneLeft, err
	}
	return noneLeft, c.run.Drained(ctx)
}

// recover finishes what other services have left, and gives up the open batches that
// nobody will send again.
func (c *Collection) recover(ctx context.Context, stopping bool) error {
	open, err := c.shipper.Recover(ctx)
	for _, txn := range open {
		var bound []store.Count
		if err == nil && !stopping && txn.Flush == nil {
			bound, err = c.Store.CountEntries(ctx, store.Filter{BoundTo: txn.Source.Key})
		}
		if err == nil && len(bound) == 0 {
			_, err = c.shipper.Abandon(ctx, txn)
		}
	}
	return err
}
