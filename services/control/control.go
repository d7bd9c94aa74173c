// Package control is the service that starts and ends runs, and gives their account.
// It moves no record.
package control

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// Service holds the runs that are under way.
type Service struct {
	Store  store.Store
	Ledger ledger.Ledger

	running sync.Map // ID to *run.Run
}

// CheckLedger refuses a ledger that is not the one that the store has seen, or is
// behind it. Going on would deliver records a second time.
func (s *Service) CheckLedger(ctx context.Context) error {
	is, err := s.Ledger.Identity(ctx)
	if err != nil {
		return err
	}
	seen, err := s.Store.Witness(ctx)
	const remedy = "restore the ledger and the store from one backup"
	switch {
	case err != nil:
		return err
	case seen.ID == "" && is.LastTxnID%ledger.TxnIDSpan != 0:
		return errors.New("the ledger has batches but the store is empty, so what was in ECS is missing; " + remedy)
	case seen.ID == "":
		return s.Store.BindLedger(ctx, is.ID)
	case seen.ID != is.ID:
		return errors.New("the ledger is not the one that the store belongs to, so records could be delivered twice; " + remedy)
	case is.LastTxnID < seen.LastTxnID:
		return fmt.Errorf("the ledger ends at batch %d but the store has seen %d, so records could be delivered twice; %s",
			is.LastTxnID, seen.LastTxnID, remedy)
	}
	return nil
}

// Options says how to run a workflow.
type Options struct {
	Debug bool
	// AllowStateChange accepts a workflow that orphans state or alters a duplicate key.
	AllowStateChange bool
}

// Start loads a workflow's tables and records a new run of it.
func (s *Service) Start(ctx context.Context, w *workflow.Workflow, options Options) (*run.Run, error) {
	r := &run.Run{Workflow: w, Scope: ledger.ScopeOf(w.Name), Tables: map[string]string{}, Debug: options.Debug}
	files, err := w.LoadTables()
	if err != nil {
		return nil, err
	}
	if err := s.Ledger.DeclareState(ctx, r.Scope, w.Plan.StateMeanings(), options.AllowStateChange); err != nil {
		return nil, err
	}
	for _, file := range files {
		r.Tables[file.Table] = file.Checksum
		if err := s.Store.KeepTable(ctx, file.Checksum, file.Content); err != nil {
			return nil, err
		}
	}
	if r.ID, err = s.Store.StartRun(ctx, store.Run{Scope: r.Scope, Dir: w.Dir, Vars: w.Vars, Started: time.Now().UTC()}); err != nil {
		return nil, err
	}
	s.running.Store(r.ID, r)
	return r, nil
}

// Find returns a run that is under way.
func (s *Service) Find(_ context.Context, id int64) (*run.Run, error) {
	if r, found := s.running.Load(id); found {
		return r.(*run.Run), nil
	}
	return nil, fmt.Errorf("run %d is not under way", id)
}

// End records how a run ended, and adds what it published to summary.
func (s *Service) End(ctx context.Context, r *run.Run, cause error, summary *Summary) error {
	s.running.Delete(r.ID)
	for audit, err := range s.Store.Audits(ctx, r.ID) {
		if err != nil {
			return err
		}
		summary.Add(audit)
	}
	state, message := StateAfter(cause)
	return s.Store.EndRun(ctx, r.ID, state, message)
}
