package control

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// Begin records a run that a command will carry out, with no other process's help. done
// must be called after End. If it fails, neither is to be called.
func (s *Service) Begin(ctx context.Context, record store.Run, w *workflow.Workflow, allowStateChange bool) (r *run.Run, done func(), err error) {
	record.State, record.Began = store.Running, true
	if err := s.fix(ctx, &record, w); err != nil {
		return nil, nil, err
	}
	if err := s.declare(ctx, &record, w, allowStateChange); err != nil {
		return nil, nil, err
	}
	if record.ID, err = s.Store.StartRun(ctx, record); err != nil {
		return nil, nil, err
	}
	r, done = s.Cache.Add(record, w)
	if err := run.TellState(ctx, s.Store, &record); err != nil {
		defer done()
		_, _ = s.End(ctx, r, err) // if the store refuses this too, the next command ends the run
		return nil, nil, err
	}
	return r, done, nil
}

// End records how a run from Begin has ended, and returns it. cause is nil if it is done.
func (s *Service) End(ctx context.Context, r *run.Run, cause error) (client.Run, error) {
	ended, err := s.end(ctx, r.Run, func(p *store.Progress) bool {
		switch {
		case cause == nil:
			p.Conclude(store.Done, "")
		case errors.Is(cause, context.Canceled):
			p.Conclude(store.Stopped, "")
		default:
			p.Conclude(store.Failed, cause.Error())
		}
		return true
	})
	return wire.Run(ended), err
}

// end ends a run if conclude agrees, and returns it as it is then.
func (s *Service) end(ctx context.Context, record store.Run, conclude func(*store.Progress) bool) (store.Run, error) {
	held, _ := keyed.Buffered(ctx, s.State, record.Scope) // it is only for show
	err := s.Store.UpdateRun(ctx, record.ID, record.Restarts, func(p *store.Progress) {
		if !conclude(p) {
			return
		}
		p.End()
		for _, records := range held {
			p.Buffered += records
		}
	})
	record, readErr := s.Store.Run(ctx, record.ID)
	if err = errors.Join(err, readErr); err == nil && !record.Ended.IsZero() {
		err = errors.Join(run.TellState(ctx, s.Store, &record), s.noteDelivered(ctx, record))
	}
	return record, err
}

// EndAbandoned fails the runs of commands that have died, and returns them. The caller
// holds the data folder's lock, so no such command can be alive.
func (s *Service) EndAbandoned(ctx context.Context) (ended []client.Run, err error) {
	var abandoned []store.Run
	for record, err := range s.Store.ListRuns(ctx, store.RunFilter{States: []store.RunState{store.Running}}) {
		if err != nil {
			return nil, err
		}
		if !record.Served {
			abandoned = append(abandoned, record)
		}
	}
	for _, record := range abandoned {
		record, err := s.end(ctx, record, func(p *store.Progress) bool {
			p.Conclude(store.Failed, "its process is gone")
			return true
		})
		ended = append(ended, wire.Run(record))
		if err != nil {
			return nil, err
		}
	}
	return ended, nil
}
