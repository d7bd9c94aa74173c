package control

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// declare tells the ledger of a workflow that is about to run, unless that would orphan or misuse state.
func (s *Service) declare(ctx context.Context, record *store.Run, w *workflow.Workflow, allowStateChange bool) error {
	if record.IsPreview() {
		return nil
	}
	if err := s.checkRenames(ctx, *record); err != nil {
		return err
	}
	own, err := s.checkOwner(ctx, *record, w, allowStateChange)
	if err != nil {
		return err
	}
	if err := s.checkHolders(ctx, *record, w); err != nil {
		return err
	}
	if err := s.inherit(ctx, record, w, allowStateChange); err != nil {
		return err
	}
	if err := s.declareState(ctx, record, w, allowStateChange); err != nil {
		return err
	}
	if record.Replay != nil || record.Rerate != nil { // which may be of an older version than a run beside it
		return nil
	}
	if err := own(); err != nil {
		return err
	}
	return s.Ledger.LimitQueue(ctx, record.Scope, w.Plan.Queue().QueueLimit())
}

func (s *Service) checkHolders(ctx context.Context, record store.Run, w *workflow.Workflow) error {
	held, err := keyed.Buffered(ctx, s.State, record.Scope)
	for name, records := range held {
		if name != batch.Inbox && w.Plan.ReaderOf(name) == nil {
			return conflict("the agent %q holds %d records, which the workflow would no longer deliver; undo the change, run weir aggregates flush %s, and make it again",
				name, records, w.Name)
		}
	}
	return err
}

func (s *Service) declareState(ctx context.Context, record *store.Run, w *workflow.Workflow, allowStateChange bool) error {
	err := s.Ledger.DeclareState(ctx, record.Scope, w.Plan.StateMeanings(), allowStateChange)
	if _, changed := errors.AsType[*ledger.StateChangeError](err); !changed {
		return err
	}
	return conflict("%v, so records could be delivered twice; undo the change, or accept it with %s --allow-state-change", err, commandOf(record))
}

func commandOf(record *store.Run) string {
	if record.Served {
		return "weir start"
	}
	return "weir run"
}
