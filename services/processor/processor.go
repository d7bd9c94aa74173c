// Package processor is the service that runs batches through their workflow, commits
// them and publishes what they staged. It never touches a source but to read it.
package processor

import (
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
)

// Service processes the batches of any run.
type Service struct {
	Ledger ledger.Ledger
	Bus    bus.Bus
	// Runs finds a run by its ID.
	Runs func(ctx context.Context, id int64) (*run.Run, error)
	// Read is told how many bytes of sources have been read.
	Read func(bytes int64)

	// company is shared by the batches at work, and held alone by one that has been
	// at work when a process died, so that another death can be put down to it.
	company sync.RWMutex
}

// Serve processes one batch at a time until ctx ends. Several calls work in parallel.
func (s *Service) Serve(ctx context.Context) { s.Bus.Batches.Receive(ctx, s.process) }

func (s *Service) process(ctx context.Context, shipment bus.Shipment) error {
	batch, err := s.Ledger.Batch(ctx, shipment.TxnID)
	if errors.Is(err, ledger.ErrNotFound) || batch.State == ledger.Published {
		return nil // a shipment that came twice
	} else if err != nil {
		return err
	}
	r, err := s.Runs(ctx, batch.Run)
	if err != nil {
		return err
	}
	return r.WithPipeline(func(pipeline *engine.Pipeline) error {
		w := &worker{s, r, pipeline}
		if batch.State == ledger.Committed {
			return w.publish(ctx, batch)
		}
		if !reflect.DeepEqual(batch.Source, shipment.Source) {
			return nil // the batch has been claimed anew, and another shipment is on its way
		}
		return w.processSource(ctx, shipment)
	})
}

// Recover publishes what earlier runs of a workflow committed, and sweeps away what
// their lost attempts staged.
func (s *Service) Recover(ctx context.Context, r *run.Run) error {
	batches, err := s.Ledger.Batches(ctx, r.Scope)
	if err != nil {
		return err
	}
	return r.WithPipeline(func(pipeline *engine.Pipeline) (err error) {
		w := &worker{s, r, pipeline}
		for _, batch := range batches {
			if batch.State == ledger.Committed {
				err = errors.Join(err, w.publish(ctx, batch))
			}
			err = errors.Join(err, w.sweep(ctx, batch))
		}
		return err
	})
}
