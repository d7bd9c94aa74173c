package control

import (
	"context"
	"errors"
	"maps"
	"net/http"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Start records a run for the services to take up.
func (s *Service) Start(ctx context.Context, request client.Start) (client.Run, error) {
	version, err := s.findVersion(ctx, request.Workflow, max(request.Version, 0))
	if err != nil {
		return client.Run{}, err
	}
	return s.serve(ctx, store.Run{
		Scope: ledger.ScopeOf(version.Workflow), Version: version.Number, Vars: Vars(request.Vars),
		Watch: request.Watch, Debug: request.Debug,
	}, request.AllowStateChange)
}

func (s *Service) serve(ctx context.Context, record store.Run, allowStateChange bool) (client.Run, error) {
	w, release, err := s.Roster.Load(ctx, record)
	if err != nil {
		return client.Run{}, err
	}
	defer release()
	record.Served, record.State = true, store.Queued
	if err := s.fix(ctx, &record, w); err != nil {
		return client.Run{}, err
	}
	for {
		if watcher, found, err := s.findWatcher(ctx, record); found || err != nil {
			return describeRun(watcher), err
		}
		// Another control service may have been asked at the same moment.
		if err := s.record(ctx, &record, w, allowStateChange); !errors.Is(err, store.ErrWatched) {
			return describeRun(record), err
		}
	}
}

// findWatcher returns the run that is already watching as wanted would. Two that differ
// would share the sources, and rate each by the tables of whichever came first.
func (s *Service) findWatcher(ctx context.Context, wanted store.Run) (_ store.Run, found bool, err error) {
	active, err := s.Store.ActiveRuns(ctx)
	for _, other := range active {
		switch {
		case !wanted.Watch || !other.IsWatching() || other.Scope != wanted.Scope:
		case other.Version == wanted.Version && maps.Equal(other.Vars, wanted.Vars) && maps.Equal(other.Tables, wanted.Tables):
			return other, true, nil
		default:
			return other, true, refuse(http.StatusConflict,
				"run %d of %s is watching with another version, variables or tables; end it first with weir stop %[1]d", other.ID, other.Scope.Workflow())
		}
	}
	return wanted, false, err
}

// Status returns a run as it stands.
func (s *Service) Status(ctx context.Context, id int64) (client.Run, error) {
	record, err := s.findRun(ctx, id)
	return describeRun(record), err
}

func (s *Service) findRun(ctx context.Context, id int64) (store.Run, error) {
	record, err := s.Store.Run(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = refuse(http.StatusNotFound, "there is no run %d", id)
	}
	return record, err
}

// Stop has a run take no more sources.
func (s *Service) Stop(ctx context.Context, id int64) (client.Run, error) {
	record, err := s.findRun(ctx, id)
	switch {
	case err != nil:
	case !record.Ended.IsZero():
		err = refuse(http.StatusConflict, "run %d has ended already; its state is %s", id, record.State)
	case !record.Served:
		err = refuse(http.StatusConflict, "run %d was made by a command, and not by the services", id)
	default:
		err = s.Store.UpdateRun(ctx, id, func(p *store.Progress) { p.Conclude(store.Stopped, "") })
	}
	return describeRun(record), err
}

func describeRun(r store.Run) client.Run {
	return client.Run{
		ID: r.ID, Workflow: r.Scope.Workflow(), Version: r.Version,
		State: client.State(r.State), Message: r.Message, Started: r.Started, Ended: r.Ended,
		Summary: client.Summary{
			Batches: r.Summary.Batches, Balance: client.Balance(r.Summary.Balance), Cancelled: r.Summary.Cancelled, Outputs: r.Summary.Outputs,
		},
	}
}
