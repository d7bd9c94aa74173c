package ship

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"strings"
	"time"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/pkg/agent"
)

const (
	minPoll = 5 * time.Millisecond
	maxPoll = 250 * time.Millisecond
)

// pollAfter has the ledger asked less often the longer a wait takes, which adds a tenth to that at most.
func pollAfter(began time.Time) time.Duration {
	return min(max(time.Since(began)/10, minPoll), maxPoll)
}

// A shipment that no processor has seen is most likely still on the bus, so the wait
// before the next doubles. Otherwise a night without processors would fill the bus.
const (
	firstPatience = 3 * ledger.LeaseTime / 2
	maxPatience   = 10 * time.Minute
)

// tracking follows one claimed batch through the ledger.
type tracking struct {
	Courier
	txnID int64

	// due is when to ship, if no processor has the batch then.
	due      time.Time
	patience time.Duration
	// What has been seen of the batch so far.
	observed     bool
	attempt      int
	committed    bool
	publications map[int]ledger.Publication
	renewed      time.Time
}

// untilPublished ships the batch, again whenever no processor has it in time.
func (t *tracking) untilPublished(ctx context.Context) (ledger.Batch, error) {
	began := time.Now()
	t.renewed = began
	lasting := context.WithoutCancel(ctx)
	var sendErr error
	for {
		batch, err := t.Ledger.Batch(lasting, t.txnID)
		if err == nil && batch.State != ledger.Open && t.Origin.Committed != nil {
			t.Origin.Committed(batch)
		}
		if err != nil || batch.State == ledger.Published {
			return batch, err
		}
		switch due := t.observe(batch); {
		case batch.Failure != nil:
			return batch, explain(batch)
		case batch.RunAborted && !t.committed && !batch.Held:
			return batch, agent.Fatal(ledger.ErrAborted)
		case ctx.Err() != nil && (due || !t.committed): // a stop waits for a commit to be published
			return batch, context.Cause(ctx)
		case errors.Is(sendErr, fs.ErrNotExist):
			return batch, ErrSourceGone
		case sendErr != nil && ctx.Err() == nil:
			return batch, fmt.Errorf("%s: %w", batch.Source.Name, sendErr)
		case due:
			sendErr = t.ship(ctx, batch)
		default:
			time.Sleep(pollAfter(began))
			t.renew(lasting)
		}
	}
}

// observe reports whether the batch must be shipped now.
func (t *tracking) observe(batch ledger.Batch) bool {
	hasMoved := t.observed && !maps.Equal(batch.Publications, t.publications)
	t.observed, t.publications = true, batch.Publications
	switch {
	case batch.State == ledger.Committed && (!t.committed || hasMoved):
		t.committed, t.due = true, time.Now().Add(ledger.LeaseTime)
	case batch.State == ledger.Committed:
	case batch.Held || batch.Waiting:
		t.due = time.Time{} // at once, if the processor lets go
		return false
	case batch.Attempt.Number != t.attempt:
		t.due = time.Time{}
	}
	t.attempt = batch.Attempt.Number
	return time.Now().After(t.due)
}

func (t *tracking) ship(ctx context.Context, batch ledger.Batch) error {
	ctx, span := telemetry.Begin(ctx, t.txnID, "ship", "source", batch.Source.Name)
	shipment := bus.Shipment{TxnID: t.txnID, Run: t.Run.ID, Restarts: t.Run.Restarts, Committed: t.Origin.Committed}
	if t.committed {
		t.patience = ledger.LeaseTime
	} else {
		t.patience = min(max(2*t.patience, firstPatience), maxPatience)
		shipment.Run = batch.Run
		shipment.Restarts = batch.Restarts
		shipment.Source = batch.Source
		shipment.Open = func(ctx context.Context) (io.ReadCloser, error) {
			source, err := t.Origin.Open(ctx, batch)
			return watched{source, func() { t.renew(ctx) }}, err
		}
	}
	err := t.send(ctx, shipment)
	t.due = time.Now().Add(t.patience)
	return span.End(err)
}

// send hands a shipment to any processor or, if the run is pinned, to one of its hosts'.
func (c Courier) send(ctx context.Context, shipment bus.Shipment) error {
	if len(c.Run.Hosts) == 0 || !c.Run.Served {
		return c.Bus.Batches.Send(ctx, shipment)
	}
	live, err := status.Live(ctx, c.Ledger)
	if able := status.Able(live, "processor", c.Run.Hosts); len(able) > 0 {
		return c.Bus.Batches.For(able[shipment.TxnID%int64(len(able))].Name).Send(ctx, shipment)
	}
	return cmp.Or(err, retry.Transient(fmt.Errorf("no processor is running on %s", strings.Join(c.Run.Hosts, " or "))))
}

// renew keeps the claim. If it cannot, the worst is that two collectors ship one batch.
func (t *tracking) renew(ctx context.Context) {
	if time.Since(t.renewed) > ledger.LeaseTime/3 {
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
func explain(batch ledger.Batch) error {
	err := fmt.Errorf("%s: %s", batch.Source.Name, batch.Failure.Message)
	switch {
	case batch.Failure.SourceGone:
		return ErrSourceGone
	case batch.Failure.Aborted:
		return agent.Fatal(err)
	case batch.Failure.Outage:
		return retry.Transient(err)
	}
	return err
}
