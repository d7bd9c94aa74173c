package control

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/rerate"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// RunOf returns the run that a request asks for, apart from its version.
func RunOf(request client.Start) (store.Run, error) {
	if slices.ContainsFunc(request.Keywords, func(k string) bool { return k == "" || len(k) > 100 || strings.ContainsFunc(k, unicode.IsControl) }) {
		return store.Run{}, invalid("a keyword has 1 to 100 bytes, and no control character")
	}
	level := *cmp.Or(request.LogLevel, new(batch.MaxLogLevel))
	if level < 0 || level > batch.MaxLogLevel {
		return store.Run{}, invalid("a log level is from 0 to %d, not %d", batch.MaxLogLevel, level)
	}
	return store.Run{
		Scope: batch.ScopeOf(request.Workflow, request.Context), Name: request.Name, Keywords: request.Keywords, LogLevel: level,
		Recipe: store.Recipe{Vars: Vars(request.Vars)}, Watch: request.Watch, Debug: request.Debug,
	}, nil
}

func (s *Service) planStart(ctx context.Context, request client.Start) (store.Run, error) {
	version, err := s.findVersion(ctx, request.Workflow, max(request.Version, 0))
	if err != nil {
		return store.Run{}, err
	}
	record, err := RunOf(request)
	record.Version = version.Number
	return record, err
}

func (s *Service) start(ctx context.Context, request client.Start) (client.Run, error) {
	record, err := s.planStart(ctx, request)
	if err != nil {
		return client.Run{}, err
	}
	return s.serve(ctx, record, request.AllowStateChange)
}

// serve records a run, or its restart, for the services to take up.
func (s *Service) serve(ctx context.Context, record store.Run, allowStateChange bool) (client.Run, error) {
	if s.OnlyReplays && (record.Replay == nil || record.ID != 0) {
		return client.Run{}, conflict("weir run carries out its own run and new replays; to start or restart others, use weir serve")
	}
	if _, err := s.Cache.In(record.Scope.Context()); err != nil {
		return client.Run{}, missing("%v", err)
	}
	w, release, err := s.Cache.Load(ctx, record)
	if err != nil {
		return client.Run{}, err
	}
	defer release()
	if w.Name != record.Scope.Workflow() {
		return client.Run{}, conflict("the workflow.yaml of this version has the name %s, not %s; change that, and deploy it", w.Name, record.Scope.Workflow())
	}
	record.Served, record.Progress = true, store.Progress{State: store.Queued}
	if err := s.fix(ctx, &record, w); err != nil {
		return client.Run{}, err
	}
	if err := s.requireRatesAsPreviewed(ctx, &record); err != nil {
		return client.Run{}, err
	}
	if watcher, found, err := s.findWatcher(ctx, record); found || err != nil {
		return wire.Run(watcher), err
	}
	live, err := status.Live(ctx, s.Status)
	if err == nil {
		staff(&record.Progress, record, live)
		err = s.declare(ctx, &record, w, allowStateChange)
	}
	if err == nil {
		err = s.keep(ctx, &record)
	}
	if errors.Is(err, store.ErrRival) { // another control service was asked at the same moment
		if watcher, found, err := s.findWatcher(ctx, record); found || err != nil {
			return wire.Run(watcher), err
		}
	}
	return wire.Run(record), err
}

// serveAll serves each plan, and stops at the first that is refused.
func (s *Service) serveAll(ctx context.Context, plans []store.Run) (started []client.Run, err error) {
	started = make([]client.Run, len(plans))
	for i, plan := range plans {
		if started[i], err = s.serve(ctx, plan, false); err != nil {
			return nil, err
		}
	}
	return started, nil
}

func (s *Service) keep(ctx context.Context, record *store.Run) (err error) {
	verb := "started"
	if record.ID == 0 {
		record.ID, err = s.Store.StartRun(ctx, *record)
	} else {
		verb = "restarted"
		if err = s.Ledger.ForgetRun(ctx, record.ID); err == nil {
			err = s.Store.RestartRun(ctx, *record)
		}
	}
	if err != nil {
		return err
	}
	if record.Schedule != "" {
		verb += " by the schedule " + record.Schedule + ":"
	}
	return errors.Join(s.changed(ctx, about{record.Scope, record.ID}, "%s run %d", verb, record.ID), run.TellState(ctx, s.Store, record))
}

// fix completes a record with what the run must see the same everywhere: its variables,
// and its tables as they are now.
func (s *Service) fix(ctx context.Context, record *store.Run, w *workflow.Workflow) error {
	record.Scope = batch.ScopeOf(w.Name, record.Scope.Context())
	record.Name = cmp.Or(record.Name, w.Name)
	record.User = callerOf(ctx).name
	record.Dir = w.Dir
	record.Hosts = w.Hosts
	record.Alerts = w.Alerts
	record.Tables = map[string]string{}
	record.Vars = w.Vars
	record.Collectors = nil
	record.Standalone = w.Plan.Standalone()
	record.Buffers = len(w.Plan.Logs()) > 0
	record.Targets = w.Plan.Targets()
	record.Watch = record.Watch || w.Plan.Listens() && record.Replay == nil
	for _, collector := range w.Plan.Collectors() {
		record.Collectors = append(record.Collectors, collector.Name)
	}
	record.Buffers = record.Buffers && !record.IsPreview()
	record.Overridden = w.Overridden
	if record.Started.IsZero() {
		record.Started = time.Now().UTC()
	}
	if why := rerate.Check(w.Plan); why != nil && record.Rerate != nil {
		return conflict("%s cannot be rated again: %v", w.Name, why)
	}
	if record.Rerate != nil && record.Rerate.Mixed != "" && len(rerate.Revisers(w.Plan)) > 0 {
		return conflict("the batches were rated with different values of %s, but an aggregate has one price for all of them; choose it with --var %[1]s=…", record.Rerate.Mixed)
	}
	// The tables come first, since they wait for a writer, and the folder's files include them.
	err := s.loadTables(ctx, record, w)
	if err == nil {
		err = s.keepFolder(ctx, record, w)
	}
	if err != nil && !retry.IsTransient(err) && !errors.Is(err, writers.ErrUnfinished) {
		return conflict("%v", err)
	}
	return err
}

// keepFolder stores the files of a run that has no version, and notes those outside it, so that
// a re-rate can tell what it delivered.
func (s *Service) keepFolder(ctx context.Context, record *store.Run, w *workflow.Workflow) error {
	record.Outside = map[string]string{}
	for _, path := range w.Outside {
		record.Outside[path], _ = durable.Checksum(path) // whoever needs the file reports it
	}
	if record.Version != 0 {
		return nil
	}
	record.Files = map[string]string{}
	for _, name := range w.Files {
		content, err := os.ReadFile(filepath.Join(w.Dir, name))
		if err == nil {
			record.Files[name], err = s.Store.KeepFile(ctx, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findWatcher returns the run that is already watching as wanted would. Two that differ
// would share the sources, and rate each by the tables of whichever came first.
func (s *Service) findWatcher(ctx context.Context, wanted store.Run) (_ store.Run, found bool, err error) {
	active, err := s.Store.ActiveRuns(ctx)
	for _, other := range active {
		switch {
		case !wanted.Watch || !other.IsWatching() || other.Scope != wanted.Scope || other.ID == wanted.ID:
		case wanted.ID == 0 && other.Version == wanted.Version && maps.Equal(other.Vars, wanted.Vars) && maps.Equal(other.LatestTables(), wanted.Tables):
			return other, true, nil
		default:
			return other, true, conflict("run %d of %s is watching with another version, variables or tables; end it first with weir stop %[1]d",
				other.ID, other.Scope.Workflow())
		}
	}
	return wanted, false, err
}
