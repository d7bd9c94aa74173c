// Package courier is the collecting side of the commit protocol: claim, ship, and
// once the batch is published, dispose. The collector and ECS services both use it.
// It learns what happened only from the ledger.
package courier

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/crashpoint"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

const pollInterval = 50 * time.Millisecond

// ErrSourceGone means that a source changed between its scan and its commit.
var ErrSourceGone = errors.New("the source has changed")

// Origin is where sources are, as [agent.Collector] describes it.
type Origin struct {
	Open    func(context.Context, agent.Source) (io.ReadCloser, error)
	Dispose func(context.Context, ledger.Batch) error
}

// Courier takes the sources of one origin to the processors.
type Courier struct {
	Ledger ledger.Ledger
	Bus    bus.Bus
	Origin Origin
}

// Deliver sees a source through, in as many batches as hints make of it, and reports
// whether all of it has committed. seen is as in [ledger.Ledger.Claim].
func (c Courier) Deliver(ctx context.Context, claim ledger.Claim, seen *agent.Mark) (done bool, err error) {
	batch, err := c.Ledger.Claim(ctx, claim, seen)
	if err != nil {
		return false, err
	}
	crashpoint.Reach(crashpoint.Claimed)
	// What has been published is disposed of even if the run is stopping.
	lasting := context.WithoutCancel(ctx)
	for txnID := batch.Attempt.TxnID; txnID != 0; txnID = batch.Next {
		if batch, err = c.ship(ctx, txnID); err != nil {
			return false, errors.Join(err, c.Ledger.KeepClaim(lasting, txnID, false))
		}
		if err := c.finish(lasting, batch); err != nil {
			return false, err
		}
	}
	if batch.Aborts {
		return false, fmt.Errorf("aborted, as on_cancel says, after %d cancelled batches in a row; the last was %s: %s",
			batch.Effects.AbortAfter, batch.Source.Name, batch.Effects.Cancelled)
	}
	return batch.Effects.Done, nil
}

// ship sends a batch, again whenever no processor holds it in time, until it is published.
func (c Courier) ship(ctx context.Context, txnID int64) (ledger.Batch, error) {
	var shipped time.Time
	var sendErr error
	for {
		batch, err := c.Ledger.Batch(context.WithoutCancel(ctx), txnID)
		switch {
		case err != nil || batch.State == ledger.Published:
			return batch, err
		case batch.Failure != nil && batch.Failure.SourceGone:
			return batch, ErrSourceGone
		case batch.Failure != nil:
			return batch, fmt.Errorf("%s: %s", batch.Source.Name, batch.Failure.Message)
		case ctx.Err() != nil:
			return batch, context.Cause(ctx)
		case sendErr != nil:
			return batch, fmt.Errorf("%s: %w", batch.Source.Name, sendErr)
		case !batch.Held && time.Since(shipped) > ledger.LeaseTime:
			shipped = time.Now()
			sendErr = c.Bus.Batches.Send(ctx, bus.Shipment{
				TxnID: txnID, Source: batch.Source,
				Open: func(ctx context.Context) (io.ReadCloser, error) { return c.Origin.Open(ctx, batch.Source) },
			})
		default:
			time.Sleep(pollInterval)
			sendErr = c.Ledger.KeepClaim(ctx, txnID, true)
		}
	}
}

func (c Courier) finish(ctx context.Context, batch ledger.Batch) error {
	if batch.Effects.Done {
		if err := c.Origin.Dispose(ctx, batch); err != nil {
			return fmt.Errorf("%s has been delivered, but not disposed of: %w", batch.Source.Name, err)
		}
	}
	crashpoint.Reach(crashpoint.Disposed)
	return c.Ledger.Forget(ctx, batch.Attempt.TxnID)
}

// Recover finishes the published batches that an earlier run left of one collector,
// and returns those that are open and that no processor holds.
func (c Courier) Recover(ctx context.Context, scope ledger.Scope, collector string) (open []ledger.Batch, err error) {
	batches, err := c.Ledger.Batches(ctx, scope)
	for _, batch := range batches {
		switch {
		case err != nil || batch.Collector != collector:
		case batch.State == ledger.Published:
			err = c.finish(ctx, batch)
		case batch.State == ledger.Open && !batch.Held:
			open = append(open, batch)
		}
	}
	return open, err
}

// Abandon gives up an open batch whose source will not come again.
func (c Courier) Abandon(ctx context.Context, batch ledger.Batch) error {
	if err := c.Ledger.Forget(ctx, batch.Attempt.TxnID); err != nil {
		return err
	}
	nobody := agent.Attempt{TxnID: batch.Attempt.TxnID}
	return errors.Join(
		c.Bus.ECS.Send(ctx, bus.ECSMessage{Attempt: nobody, Settle: true}),
		c.Bus.Events.Send(ctx, bus.EventMessage{Attempt: nobody, Settle: true}))
}

// MarksByKey returns the marks of a collector, each under its source's key.
func MarksByKey(marks []agent.Mark) map[string]*agent.Mark {
	byKey := make(map[string]*agent.Mark, len(marks))
	for i, mark := range marks {
		byKey[mark.Key] = &marks[i]
	}
	return byKey
}
