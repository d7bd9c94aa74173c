// Package processor is the service that runs batches through their workflow, commits
// them and publishes what they staged. It never touches a source but to read it.
package processor

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// ballast is never touched, so it takes no memory, but it lets that much more garbage gather. Sources
// pass through the heap, and with few live bytes each few megabytes would start a collection.
const ballast = 48 << 20

// Service processes the batches of any run.
type Service struct {
	Ledger ledger.Ledger
	State  keyed.Store
	Keys   dedupe.Store
	Bus    bus.Bus
	Cache  *run.Cache
	// Workers is how many batches it works on at once, unless they are light.
	Workers int
	// Grace is how long the batches at work may go on once the service is to stop.
	Grace time.Duration
	// Distributed means that there may be processors on other machines.
	Distributed bool
	// Read is told how many bytes of sources have been read.
	Read func(bytes int64)

	seats *semaphore.Weighted
	// executing counts the batches that are in their workflows.
	executing atomic.Int64
	// publishing holds the attempts whose output is being delivered.
	publishing sync.Map
}

// Serve processes batches until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	defer runtime.KeepAlive(make([]byte, ballast))
	s.seats = semaphore.NewWeighted(int64(s.Workers) * batch.LightShare)
	var own sync.WaitGroup
	own.Go(func() { s.receiveOwn(ctx) })
	own.Go(func() { s.loadStandalone(ctx) })
	s.Bus.Batches.Receive(ctx, s)
	own.Wait()
}

// Expect implements [bus.Processor]. If the ledger is away, the bytes may yet be of use.
func (s *Service) Expect(ctx context.Context, txnID int64) bool {
	return !errors.Is(s.Ledger.KeepShipment(ctx, txnID, true), ledger.ErrStale)
}

// Process implements [bus.Processor].
func (s *Service) Process(ctx context.Context, shipment bus.Shipment) error {
	if shipment.Lost > 0 {
		return s.work(ctx, shipment, false, func(w *worker) error {
			return w.sweep(ctx, agent.Attempt{TxnID: shipment.TxnID, Number: shipment.Lost})
		})
	}
	var txn ledger.Txn
	err := retry.Do(ctx, func() (err error) {
		txn, err = s.Ledger.Txn(ctx, shipment.TxnID)
		return err
	}, func(err error) { slog.WarnContext(ctx, "a shipment is waiting", "txn", shipment.TxnID, "error", err) })

	switch {
	case errors.Is(err, ledger.ErrNotFound), txn.State == ledger.Published, txn.Leased:
		return nil // a shipment that came twice
	case err != nil:
		return err
	case txn.State == ledger.Committed:
		err = s.work(ctx, shipment, txn.Kind == batch.KindCorrection, func(w *worker) error { return (&attempt{worker: w, txn: txn}).publish(ctx) })
	case shipment.Open != nil:
		err = s.processOpen(ctx, shipment, txn)
	}
	if err != nil && ctx.Err() == nil {
		// The collector learns of it from the ledger, unless another attempt has begun since.
		err = errors.Join(err, s.Ledger.Release(ctx, txn.Attempt, failureOf(err)))
	}
	return err
}

func (s *Service) processOpen(ctx context.Context, shipment bus.Shipment, txn ledger.Txn) error {
	// A batch that was at work when a process died runs alone, so that another death can
	// be put down to it.
	seats := txn.Weight()
	if txn.Running || txn.Crashes.Total > 0 {
		seats = int64(s.Workers) * batch.LightShare
	} else if txn.Kind == batch.KindRequests {
		// Its senders are waiting, and its collector has few such. Most of its time is a wait for the disk.
		seats = 0
	}
	if !s.awaitSeats(ctx, shipment.TxnID, seats) {
		return nil
	}
	defer s.seats.Release(seats)
	r, done, err := s.Cache.Find(ctx, shipment.Run, shipment.Restarts)
	if err != nil {
		return err
	}
	defer done()
	return r.WithTables(ctx, txn.Tables, func() error {
		return s.work(ctx, shipment, txn.Kind == batch.KindCorrection, func(w *worker) error { return w.processSource(ctx, shipment, txn.Tables) })
	})
}

// awaitSeats keeps the collector from shipping again for as long as the batch must wait.
func (s *Service) awaitSeats(ctx context.Context, txnID, seats int64) bool {
	seated := make(chan error, 1)
	go func() { seated <- s.seats.Acquire(ctx, seats) }()
	for {
		s.Expect(ctx, txnID)
		select {
		case err := <-seated:
			if err != nil {
				s.decline(ctx, txnID)
			}
			return err == nil
		case <-time.After(ledger.LeaseTime / 3):
		}
	}
}

// decline lets another processor have a batch at once, and not only in a lease's time.
func (s *Service) decline(ctx context.Context, txnID int64) {
	_ = s.Ledger.KeepShipment(context.WithoutCancel(ctx), txnID, false)
}

func (s *Service) work(ctx context.Context, shipment bus.Shipment, corrects bool, work func(*worker) error) error {
	r, done, err := s.Cache.Find(ctx, shipment.Run, shipment.Restarts)
	if err != nil {
		return err
	}
	defer done()
	lend := r.WithPipeline
	if corrects {
		lend = r.WithCorrectingPipeline
	}
	return lend(func(pipeline *engine.Pipeline) error { return work(&worker{s, r, pipeline}) })
}

// graceful returns a context that ends a grace period after ctx.
func (s *Service) graceful(ctx context.Context) (context.Context, func()) {
	if s.Grace == 0 {
		return ctx, func() {}
	}
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() { time.AfterFunc(s.Grace, cancel) })
	return later, func() { unhook(); cancel() }
}
