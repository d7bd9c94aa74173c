// Package processor is the service that runs batches through their workflow, commits
// them and publishes what they staged. It never touches a source but to read it.
package processor

import (
	"context"
	"errors"
	"log/slog"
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

// Service processes the batches of any run.
type Service struct {
	Ledger ledger.Attempts
	State  keyed.Store
	Keys   dedupe.Store
	Bus    bus.Bus
	Cache  *run.Cache
	// Workers is how many batches it works on at once. While fewer than Cores are in their workflows, one may take a second core.
	Workers, Cores int
	// Grace is how long the batches at work may go on once the service is to stop.
	Grace time.Duration
	// Distributed means that there may be processors on other machines.
	Distributed bool
	// Read is told how many bytes of sources have been read.
	Read func(bytes int64)

	slots *semaphore.Weighted
	// executing counts the batches that are in their workflows.
	executing atomic.Int64
	// publishing holds the attempts whose output is being delivered.
	publishing sync.Map
}

// Serve processes batches until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	s.slots = semaphore.NewWeighted(int64(s.Workers))
	var own sync.WaitGroup
	own.Go(func() { s.receiveOwn(ctx) })
	own.Go(func() { s.loadStandalone(ctx) })
	s.Bus.Batches.Receive(ctx, s)
	own.Wait()
}

// Expect implements [bus.Processor]. If the ledger cannot be reached, the bytes may yet be of use.
func (s *Service) Expect(ctx context.Context, txnID int64) bool {
	return !errors.Is(s.Ledger.KeepShipment(ctx, txnID, true), ledger.ErrStale)
}

// Process implements [bus.Processor].
func (s *Service) Process(ctx context.Context, shipment bus.Shipment) error {
	if shipment.Lost > 0 {
		return s.work(ctx, shipment, batch.KindSources, func(w *worker) error {
			return w.sweep(ctx, agent.Attempt{TxnID: shipment.TxnID, Number: shipment.Lost})
		})
	}
	each, err := shipment.Split(ctx)
	if err != nil {
		return err
	}
	var open []arrival
	for _, part := range each {
		txn, err := s.find(ctx, part.TxnID)
		switch {
		case errors.Is(err, ledger.ErrNotFound), txn.State == ledger.Published, txn.Leased: // it came twice
		case err != nil:
			return err
		case txn.State == ledger.Committed:
			err := s.work(ctx, part, txn.Kind, func(w *worker) error { return (&attempt{worker: w, txn: txn}).publish(ctx) })
			if err != nil {
				return s.leaveFailure(ctx, err, arrival{part, txn})
			}
		case part.Open != nil || txn.Flush != nil:
			open = append(open, arrival{part, txn})
		}
	}
	if open == nil {
		return nil
	}
	return s.leaveFailure(ctx, s.processOpen(ctx, open), open...)
}

// arrival is the shipment of one part, and how the ledger had that part then.
type arrival struct {
	shipment bus.Shipment
	txn      ledger.Txn
}

func (s *Service) find(ctx context.Context, txnID int64) (txn ledger.Txn, err error) {
	err = retry.Do(ctx, func() (err error) {
		txn, err = s.Ledger.Txn(ctx, txnID)
		return err
	}, func(err error) { slog.WarnContext(ctx, "a shipment is waiting", "txn", txnID, "error", err) })
	return txn, err
}

// leaveFailure lets the collector learn of one from the ledger, unless another attempt has begun since.
func (s *Service) leaveFailure(ctx context.Context, cause error, parts ...arrival) error {
	if cause == nil || ctx.Err() != nil {
		return cause
	}
	err := cause
	for _, part := range parts {
		err = errors.Join(err, s.Ledger.Release(ctx, part.txn.Attempt, failureOf(cause)))
	}
	return err
}

func (s *Service) processOpen(ctx context.Context, parts []arrival) error {
	first := parts[0]
	slots := s.slotsFor(first.txn)
	if !s.awaitSlots(ctx, parts, slots) {
		return nil
	}
	defer s.slots.Release(slots)
	r, done, err := s.Cache.Find(ctx, first.shipment.Run, first.shipment.Restarts)
	if err != nil {
		return err
	}
	defer done()
	return r.WithTables(ctx, first.txn.Tables, func() error { return s.processBatch(ctx, r, parts) })
}

func (s *Service) slotsFor(txn ledger.Txn) int64 {
	switch {
	case txn.Running || txn.Crashes.Total > 0: // it runs alone, so that another crash can be put down to it
		return int64(s.Workers)
	case txn.Kind == batch.KindRequests: // its senders are waiting, its collector has few such, and most of its time is a wait for the disk
		return 0
	}
	return 1
}

// awaitSlots keeps the collector from shipping again for as long as the batch must wait.
func (s *Service) awaitSlots(ctx context.Context, parts []arrival, slots int64) bool {
	acquired := make(chan error, 1)
	go func() { acquired <- s.slots.Acquire(ctx, slots) }()
	for {
		for _, part := range parts {
			s.Expect(ctx, part.shipment.TxnID)
		}
		select {
		case err := <-acquired:
			for i := 0; err != nil && i < len(parts); i++ {
				s.decline(ctx, parts[i].shipment.TxnID)
			}
			return err == nil
		case <-time.After(batch.LeaseTime / 3):
		}
	}
}

// decline lets another processor have a part at once, and not only in a lease's time.
func (s *Service) decline(ctx context.Context, txnID int64) {
	_ = s.Ledger.KeepShipment(context.WithoutCancel(ctx), txnID, false)
}

// worker is the service at work on one run, with a pipeline of its own.
type worker struct {
	*Service
	run      *run.Run
	pipeline *engine.Pipeline
}

func (s *Service) work(ctx context.Context, shipment bus.Shipment, kind batch.Kind, work func(*worker) error) error {
	r, done, err := s.Cache.Find(ctx, shipment.Run, shipment.Restarts)
	if err != nil {
		return err
	}
	defer done()
	pipeline, giveBack, err := r.Pipeline(kind)
	if err != nil {
		return err
	}
	return errors.Join(work(&worker{s, r, pipeline}), giveBack())
}

// graceful returns a context that ends a grace period after ctx.
func (s *Service) graceful(ctx context.Context) (context.Context, func()) {
	if s.Grace == 0 {
		return ctx, func() {}
	}
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() { time.AfterFunc(s.Grace, cancel) })
	return later, func() {
		unhook()
		cancel()
	}
}
