package owner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// Registry keeps the owners of one ledger, in its store and in the files beside their flows.
type Registry struct {
	Store interface {
		store.Documents
		LatestRuns(ctx context.Context) ([]store.Run, error)
	}
	Ledger interface {
		Identity(ctx context.Context) (ledger.Identity, error)
		SkipTo(ctx context.Context, lastTxnID int64) error
	}
	Cache *run.Cache
	// Home is nil if the state is thrown away, and so owns nothing.
	Home *Home
}

// Home is where a ledger's state is.
type Home struct {
	// Data is the data folder, or empty for a cluster. Named means that it was given with --data.
	Data  string
	Named bool
	// IsLive reports whether the state of an owner in another home still exists.
	IsLive func(Owner) bool
}

// Check refuses a run whose sources and destinations belong to other state than its own.
// It returns the function that makes them the run's, once nothing else stands in its way.
func (reg *Registry) Check(ctx context.Context, record store.Run, w *workflow.Workflow, allowStateChange bool) (own func() error, _ error) {
	nothing := func() error { return nil }
	if reg.Home == nil {
		return nothing, nil
	}
	// The files are written after the store, so in this order they never seem newer than they are.
	nearby, ageErr := Nearby(w.Dir, FlowsOf(w))
	all, err := reg.owners(ctx)
	if err != nil {
		return nil, err
	}
	a, err := reg.applicant(ctx, record, w, all)
	if err != nil {
		return nil, fmt.Errorf("identify the ledger: %w", err)
	}
	if ageErr == nil && !allowStateChange {
		ageErr = a.CheckAge(nearby)
	} else if ageErr == nil {
		ageErr = reg.skipDelivered(ctx, a, nearby)
	}
	if record.Replay != nil || record.Rerate != nil { // which read no new source
		return nothing, cmp.Or(a.CheckFolder(false), a.CheckCopy(), ageErr)
	}
	own = func() error { return reg.own(ctx, a) }
	if a.Before.TakesOver {
		return own, ageErr
	}
	// A version has been deployed on purpose, from whichever folder.
	if err := cmp.Or(a.CheckFolder(record.Version == 0 && !allowStateChange), a.CheckNames(all), ageErr); err != nil {
		return nil, err
	}
	return own, a.CheckLedgers(ctx, nearby, all)
}

// skipDelivered keeps an old copy of the ledger from giving out the TxnIDs of batches that have been delivered.
func (reg *Registry) skipDelivered(ctx context.Context, a Applicant, nearby []Owner) error {
	identity, err := reg.Ledger.Identity(ctx)
	var delivered int64
	for _, listed := range nearby {
		if a.IsOwn(listed) {
			delivered = max(delivered, listed.LastTxnID)
		}
	}
	if err == nil && delivered > identity.LastTxnID { // a run that was killed has got further than is listed
		err = reg.Ledger.SkipTo(ctx, delivered+ledger.RestoreGap)
	}
	if err != nil {
		return fmt.Errorf("pass over the batches that have been delivered: %w", err)
	}
	return nil
}

func (reg *Registry) applicant(ctx context.Context, record store.Run, w *workflow.Workflow, all map[string]Owner) (Applicant, error) {
	identity, err := reg.Ledger.Identity(ctx)
	return Applicant{
		Owner:  Owner{Scope: record.Scope, Ledger: identity.ID, Data: reg.Home.Data, Named: reg.Home.Named, Dir: w.Dir, Flows: FlowsOf(w)},
		Before: all[string(record.Scope)], IsLive: reg.Home.IsLive, IsEmpty: w.Plan.IsEmpty,
		NameIn: func(dir string) string {
			catalog, _ := reg.Cache.In(record.Scope.Context()) // the run has been loaded in it
			name, _ := workflow.NameOf(dir, catalog)           // a folder that is gone has none
			return name
		},
	}, err
}

// own adds a run's flows to its owner, in the store and then in the files.
func (reg *Registry) own(ctx context.Context, a Applicant) error {
	now := a.Owner
	err := All.Change(ctx, reg.Store, func(all map[string]Owner) error {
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
	if err != nil {
		return err
	}
	Post(now, a.Flows, a.Revise)
	return nil
}

// NoteDelivered has the owner of a run that has ended show how far it has come, so that older state is known as such.
func (reg *Registry) NoteDelivered(ctx context.Context, record store.Run) error {
	if reg.Home == nil || record.Summary.Batches == 0 {
		return nil
	}
	identity, err := reg.Ledger.Identity(ctx)
	if err != nil {
		return fmt.Errorf("identify the ledger: %w", err)
	}
	var now Owner
	err = All.Change(ctx, reg.Store, func(all map[string]Owner) error {
		now = all[string(record.Scope)]
		if now.Ledger != "" {
			now.LastTxnID = max(now.LastTxnID, identity.LastTxnID)
			now.NoteBirths(now.Flows)
			all[string(record.Scope)] = now
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("note what %s has delivered: %w", record.Scope, err)
	}
	if now.Ledger != "" {
		Update(now)
	}
	return nil
}

// owners returns those of the store. A scope that has runs but no owner gets one by its latest.
func (reg *Registry) owners(ctx context.Context) (map[string]Owner, error) {
	all, err := All.Read(ctx, reg.Store)
	if err != nil {
		return nil, fmt.Errorf("read the owners: %w", err)
	}
	latest, err := reg.Store.LatestRuns(ctx)
	latest = slices.DeleteFunc(latest, func(r store.Run) bool { return all[string(r.Scope)].Scope != "" })
	if err != nil || len(latest) == 0 {
		return all, err
	}
	for _, record := range latest {
		all[string(record.Scope)] = reg.ownerOf(ctx, record)
	}
	return all, All.Change(ctx, reg.Store, func(stored map[string]Owner) error {
		maps.Copy(all, stored)
		maps.Copy(stored, all)
		return nil
	})
}

func (reg *Registry) ownerOf(ctx context.Context, record store.Run) Owner {
	o := Owner{Scope: record.Scope, Data: reg.Home.Data, Dir: record.Dir}
	if w, release, err := reg.Cache.Load(ctx, record); err == nil { // or else only its folder is known
		o.Flows = FlowsOf(w)
		release()
	}
	return o
}
