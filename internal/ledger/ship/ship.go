// Package ship is the collecting side of the commit protocol: claim, ship, and
// once the batch is published, dispose. The collector and ECS services both use it.
// It learns what happened only from the ledger.
package ship

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/pkg/agent"
)

// Why a source was not delivered, though nothing is wrong.
var (
	ErrSourceGone = errors.New("the source has changed since it was found")
	ErrContested  = errors.New("the source is another collector's, or the run is closing")
)

// Origin is where sources are, as [agent.Collector] describes it.
type Origin struct {
	// Carried means that the sources are those of which [ledger.Claim.Carried] holds.
	Carried bool
	Open    func(context.Context, ledger.Txn) (io.ReadCloser, error)
	Dispose func(context.Context, ledger.Txn) error
	// Committed, if set, hears of a commit as soon as can be, and perhaps more than once.
	Committed func(ledger.Txn)
}

// Shipper takes the sources of one run from one origin to the processors.
type Shipper struct {
	Ledger ledger.Ledger
	Status status.Store
	Bus    bus.Bus
	Run    *run.Run
	Origin Origin
	// Name is the execution name of the service.
	Name string
}

// Claim is [ledger.Ledger.Claim] for the run, but waits while the queue is full.
func (c Shipper) Claim(ctx context.Context, claim batch.Part, seen *agent.Mark) (txnID int64, err error) {
	c.ClaimEach(ctx, []batch.Part{claim}, map[string]*agent.Mark{claim.Source.Key: seen}, func(_ int, id int64, failure error) { txnID, err = id, failure })
	return txnID, err
}

// ClaimEach is Claim for sources of one collector, in as few writes as can be. It tells
// claimed of each, in order, before it waits for the queue.
func (c Shipper) ClaimEach(ctx context.Context, claims []batch.Part, seen map[string]*agent.Mark, claimed func(i int, txnID int64, err error)) {
	now, tables := time.Now().UTC(), c.Run.CurrentTables()
	for i := range claims {
		claim := &claims[i]
		claim.Scope = c.Run.Scope
		claim.Run = c.Run.ID
		claim.Restarts = c.Run.Restarts
		claim.By = c.Name
		claim.At = now
		claim.Tables = tables
	}
	for i, since := 0, time.Now(); i < len(claims); {
		txns, err := c.Ledger.ClaimEach(ctx, claims[i:], seen)
		for _, txn := range txns {
			crashpoint.Reach(crashpoint.Claimed)
			claimed(i, txn.Attempt.TxnID, c.yieldToTwin(ctx, txn))
			i, since = i+1, time.Now()
		}
		if errors.Is(err, ledger.ErrFull) {
			err = retry.Sleep(ctx, pollAfter(since))
		}
		if err != nil {
			claimed(i, 0, contested(err))
			i++
		}
	}
}

// yieldToTwin gives up a new batch if another collector has the same source under another
// key. Each looks after its own claim, so at least one of the two sees the other.
func (c Shipper) yieldToTwin(ctx context.Context, own ledger.Txn) error {
	if own.Source.Identity == "" || !c.Run.Served {
		return nil
	}
	txns, err := c.Ledger.Txns(ctx, own.Scope)
	if err == nil && slices.ContainsFunc(txns, func(b ledger.Txn) bool { return b.Source.Key != own.Source.Key && b.Has(own.Collector, own.Source) }) {
		err = ErrContested
	}
	if err != nil {
		_ = c.Ledger.KeepClaim(ctx, own.Attempt.TxnID, false) // or else it runs out
	}
	return err
}

// Deliver sees a claimed source through, in as many batches as hints make of it, and
// reports whether all of it has committed.
func (c Shipper) Deliver(ctx context.Context, txnID int64) (done bool, err error) {
	var txn ledger.Txn
	for ; txnID != 0; txnID = txn.Next {
		if txn, err = c.see(ctx, &tracking{Shipper: c, txnID: txnID}); err != nil {
			return false, contested(err)
		}
	}
	if txn.Aborts {
		return false, agent.Fatal(fmt.Errorf("aborted, as on_cancel says, after %d cancelled batches in a row; the last was %s: %s",
			txn.Effects.AbortAfter, txn.Source.Name, txn.Effects.Cancelled))
	}
	return txn.Effects.Done, nil
}

func contested(err error) error {
	for _, refusal := range []error{ledger.ErrBusy, ledger.ErrStale, ledger.ErrClosed, ledger.ErrNotFound} {
		if errors.Is(err, refusal) {
			return ErrContested
		}
	}
	return err
}

// see takes a batch that is claimed out of the ledger, or else gives up the claim.
func (c Shipper) see(ctx context.Context, t *tracking) (txn ledger.Txn, err error) {
	ctx, span := telemetry.Begin(ctx, t.txnID, "collect", "workflow", c.Run.Scope.Workflow())
	// What has been published is disposed of even if the run is stopping.
	lasting := context.WithoutCancel(ctx)
	if txn, err = t.untilPublished(ctx); err == nil {
		err = c.finish(lasting, txn)
	}
	if err != nil {
		_ = c.Ledger.KeepClaim(lasting, t.txnID, false) // or else it runs out
	}
	return txn, span.End(err)
}

func (c Shipper) finish(ctx context.Context, txn ledger.Txn) error {
	if txn.Effects.Done {
		if err := c.Origin.Dispose(ctx, txn); err != nil {
			return fmt.Errorf("%s has been delivered, but not disposed of: %w", txn.Source.Name, err)
		}
	}
	crashpoint.Reach(crashpoint.Disposed)
	return c.Ledger.Forget(ctx, txn.Attempt.TxnID)
}

// MarksByKey returns the marks of a collector, each under its source's key.
func MarksByKey(marks []agent.Mark) map[string]*agent.Mark {
	byKey := make(map[string]*agent.Mark, len(marks))
	for i, mark := range marks {
		byKey[mark.Key] = &marks[i]
	}
	return byKey
}
