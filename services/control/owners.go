package control

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// Home is where the service's state is.
type Home struct {
	// Data and Named are as in [owner.Owner].
	Data  string
	Named bool
	// IsLive is as in [owner.Applicant].
	IsLive func(owner.Owner) bool
}

func flowsOf(w *workflow.Workflow) []owner.Flow {
	return owner.FlowsOf(w.Plan.Sources(), w.Plan.Destinations())
}

// checkOwner refuses a run whose sources and destinations belong to other state than its own.
// It returns the function that makes them the run's, once nothing else stands in its way.
func (s *Service) checkOwner(ctx context.Context, record store.Run, w *workflow.Workflow, allowStateChange bool) (own func() error, _ error) {
	nothing := func() error { return nil }
	if s.Home == nil {
		return nothing, nil
	}
	// The files are written after the store, so in this order they never seem newer than they are.
	nearby, filesErr := owner.Nearby(w.Dir, flowsOf(w))
	all, err := s.owners(ctx)
	if err != nil {
		return nil, err
	}
	a, err := s.applicant(ctx, record, w, all)
	if err != nil {
		return nil, err
	}
	err = filesErr
	if err == nil && !allowStateChange {
		err = a.CheckAge(nearby)
	}
	if record.Replay != nil || record.Rerate != nil { // which read no new source
		return nothing, asConflict(cmp.Or(a.CheckFolder(false), a.CheckCopy(), err))
	}
	if !a.Before.TakesOver {
		// A version has been deployed on purpose, from whichever folder.
		err = cmp.Or(a.CheckFolder(record.Version == 0 && !allowStateChange), a.CheckNames(all), err)
	}
	if err == nil && !a.Before.TakesOver {
		err = a.CheckLedgers(ctx, nearby, all)
	}
	return func() error { return asConflict(s.own(ctx, a)) }, asConflict(err)
}

func asConflict(err error) error {
	if refusal, refused := errors.AsType[owner.Refusal](err); refused {
		return conflict("%s", refusal)
	}
	return err
}

func (s *Service) applicant(ctx context.Context, record store.Run, w *workflow.Workflow, all map[string]owner.Owner) (owner.Applicant, error) {
	book, err := s.Ledger.Identity(ctx)
	return owner.Applicant{
		Owner:  owner.Owner{Scope: record.Scope, Ledger: book.ID, Data: s.Home.Data, Named: s.Home.Named, Dir: w.Dir, Flows: flowsOf(w)},
		Before: all[string(record.Scope)], IsLive: s.Home.IsLive, IsEmpty: w.Plan.IsEmpty,
		NameIn: func(dir string) string {
			catalog, _ := s.Cache.In(record.Scope.Context()) // the run has been loaded in it
			name, _ := workflow.NameOf(dir, catalog)         // a folder that is gone has none
			return name
		},
	}, err
}

// own adds a run's flows to its owner, in the store and then in the files.
func (s *Service) own(ctx context.Context, a owner.Applicant) error {
	now := a.Owner
	err := owner.All.Change(ctx, s.Store, func(all map[string]owner.Owner) error {
		a.Before = all[string(a.Scope)]
		if a.Before.TakesOver {
			for scope, other := range all {
				all[scope] = other.Yield(a.Flows)
			}
		} else if err := a.CheckNames(all); err != nil { // another may have been quicker
			return err
		}
		now.LastTxnID, now.Births = a.Before.LastTxnID, a.Before.Births
		now.Named = now.Named && (a.Before.Ledger == "" || a.Before.Named)
		now.Flows = append(slices.Clone(a.Flows), a.EarlierFlows()...)
		now.NoteBirths(a.Flows)
		all[string(a.Scope)] = now
		return nil
	})
	if err == nil {
		owner.Post(now, a.Flows, a.Revise)
	}
	return err
}

// noteDelivered has the owner of a run that has ended show how far it has come, so that older state is known as such.
func (s *Service) noteDelivered(ctx context.Context, record store.Run) error {
	if s.Home == nil || record.Summary.Batches == 0 {
		return nil
	}
	book, err := s.Ledger.Identity(ctx)
	if err != nil {
		return err
	}
	var now owner.Owner
	err = owner.All.Change(ctx, s.Store, func(all map[string]owner.Owner) error {
		now = all[string(record.Scope)]
		if now.Ledger != "" {
			now.LastTxnID = max(now.LastTxnID, book.LastTxnID)
			now.NoteBirths(now.Flows)
			all[string(record.Scope)] = now
		}
		return nil
	})
	if err == nil && now.Ledger != "" {
		owner.Update(now)
	}
	return err
}

// owners returns those of the store. A scope that has runs but no owner gets one by its latest.
func (s *Service) owners(ctx context.Context) (map[string]owner.Owner, error) {
	all, err := owner.All.Read(ctx, s.Store)
	if err != nil {
		return nil, err
	}
	latest, err := s.Store.LatestRuns(ctx)
	latest = slices.DeleteFunc(latest, func(r store.Run) bool { return all[string(r.Scope)].Scope != "" })
	if err != nil || len(latest) == 0 {
		return all, err
	}
	for _, record := range latest {
		all[string(record.Scope)] = s.ownerOf(ctx, record)
	}
	return all, owner.All.Change(ctx, s.Store, func(stored map[string]owner.Owner) error {
		maps.Copy(all, stored)
		maps.Copy(stored, all)
		return nil
	})
}

func (s *Service) ownerOf(ctx context.Context, record store.Run) owner.Owner {
	o := owner.Owner{Scope: record.Scope, Data: s.Home.Data, Dir: record.Dir}
	if w, release, err := s.Cache.Load(ctx, record); err == nil { // or else only its folder is known
		o.Flows = flowsOf(w)
		release()
	}
	return o
}
