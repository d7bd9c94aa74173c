package ship

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// A shipment that no processor has seen is most likely still on the bus, so the wait
// before the next doubles. Otherwise a night without processors would fill the bus.
const (
	firstTimeout = 3 * batch.LeaseTime / 2
	maxTimeout   = 10 * time.Minute
)

// tracking follows one claimed part through the ledger.
type tracking struct {
	Shipper
	txnID int64

	// due is when to ship, if no processor has the part then.
	due     time.Time
	timeout time.Duration
	// What has been seen of the part so far.
	observed     bool
	attempt      int
	committed    bool
	publications map[int]ledger.Publication
	renewed      time.Time
}

// untilPublished ships the part, again whenever no processor has it in time.
func (t *tracking) untilPublished(ctx context.Context) (ledger.Txn, error) {
	changes := t.newWaiter(func(n ledger.Notifier) ledger.Watch { return n.WatchTxn(t.txnID) })
	defer changes.Close()
	t.renewed = time.Now()
	lasting := context.WithoutCancel(ctx)
	var sendErr error
	for {
		txn, err := t.Ledger.Txn(lasting, t.txnID)
		if err == nil && txn.State != ledger.Open && t.Origin.Committed != nil {
			t.Origin.Committed(t.txnID, txn.Effects)
		}
		if err != nil || txn.State == ledger.Published {
			return txn, err
		}
		switch due := t.observe(txn); {
		case txn.Failure != nil:
			return txn, explain(txn)
		case txn.RunAborted && !t.committed && !txn.Leased:
			return txn, agent.Fatal(ledger.ErrAborted)
		case ctx.Err() != nil && (due || !t.committed): // a stop waits for a commit to be published
			return txn, context.Cause(ctx)
		case errors.Is(sendErr, fs.ErrNotExist):
			return txn, ErrSourceGone
		case sendErr != nil && ctx.Err() == nil:
			return txn, fmt.Errorf("%s: %w", txn.Source.Name, sendErr)
		case due:
			sendErr = t.ship(ctx, txn)
		case t.committed:
			changes.wait(lasting)
			t.renew(lasting)
		default:
			changes.wait(ctx)
			t.renew(lasting)
		}
	}
}

// observe reports whether the part must be shipped now.
func (t *tracking) observe(txn ledger.Txn) bool {
	hasMoved := t.observed && !maps.Equal(txn.Publications, t.publications)
	t.observed, t.publications = true, txn.Publications
	switch {
	case txn.State == ledger.Committed && (!t.committed || hasMoved):
		t.committed, t.due = true, time.Now().Add(batch.LeaseTime)
	case txn.State == ledger.Committed:
	case txn.Leased || txn.Waiting:
		t.due = time.Time{} // at once, if the processor lets go
		return false
	case txn.Attempt.Number != t.attempt:
		t.due = time.Time{}
	}
	t.attempt = txn.Attempt.Number
	return time.Now().After(t.due)
}

func (t *tracking) ship(ctx context.Context, txn ledger.Txn) error {
	ctx, span := telemetry.Begin(ctx, t.txnID, "ship", "source", txn.Source.Name)
	shipment := bus.Shipment{TxnID: t.txnID, Run: txn.Run, Restarts: txn.Restarts, Committed: t.Origin.Committed}
	if t.committed { // the run that claimed it may have ended
		own := t.own()
		shipment.Run, shipment.Restarts = own.Run, own.Restarts
		t.timeout = batch.LeaseTime
	} else {
		shipment.Source = txn.Source
		t.timeout = min(max(2*t.timeout, firstTimeout), maxTimeout)
	}
	if !t.committed && txn.Flush == nil {
		shipment.Open = func(ctx context.Context) (io.ReadCloser, error) {
			source, err := t.Origin.Open(ctx, txn)
			return watched{source, func() { t.renew(ctx) }}, err
		}
	}
	err := t.send(ctx, shipment)
	t.due = time.Now().Add(t.timeout)
	return span.End(err)
}

// renew keeps the claim. If it cannot, the worst is that two collectors ship one batch.
func (t *tracking) renew(ctx context.Context) {
	if time.Since(t.renewed) > batch.LeaseTime/3 {
		t.renewed = time.Now()
		_ = t.Ledger.KeepClaim(ctx, t.txnID, true)
	}
}

// watched calls progress at each read.
type watched struct {
	io.ReadCloser
	progress func()
}

func (w watched) Read(p []byte) (int, error) {
	w.progress()
	return w.ReadCloser.Read(p)
}

// explain turns the failure that a processor has left back into an error.
func explain(txn ledger.Txn) error {
	err := fmt.Errorf("%s: %s", txn.Source.Name, txn.Failure.Message)
	switch {
	case txn.Failure.SourceGone:
		return ErrSourceGone
	case txn.Failure.Aborted:
		return agent.Fatal(err)
	case txn.Failure.Transient:
		return retry.Transient(err)
	}
	return err
}
