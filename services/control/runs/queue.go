package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/gaps"
	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/rerate"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// Queue records a run, or its restart, for the services to take up.
func (s *Starter) Queue(ctx context.Context, record store.Run, allowStateChange bool) (client.Run, error) {
	if s.OnlyReplays && (record.Replay == nil || record.ID != 0) {
		return client.Run{}, refusal.Conflict("weir run carries out its own run and new replays; to start or restart others, use weir serve")
	}
	if _, err := s.Cache.CatalogFor(record.Scope.Context()); err != nil {
		return client.Run{}, err
	}
	w, release, err := s.Cache.Load(ctx, record)
	if err != nil {
		return client.Run{}, err
	}
	defer release()
	if w.Name != record.Scope.Workflow() {
		return client.Run{}, refusal.Conflict("the workflow.yaml of this version has the name %s, not %s; change that, and deploy it", w.Name, record.Scope.Workflow())
	}
	record.Served, record.Progress = true, store.Progress{State: store.Queued}
	if err := s.complete(ctx, &record, w); err != nil {
		return client.Run{}, err
	}
	if err := s.Rerates.RequireAsPreviewed(ctx, &record); err != nil {
		return client.Run{}, err
	}
	if watcher, found, err := s.findWatcher(ctx, record); found || err != nil {
		return run.Describe(watcher), err
	}
	live, err := status.Live(ctx, s.Status)
	if err != nil {
		return client.Run{}, fmt.Errorf("list the live services: %w", err)
	}
	awaitServices(&record.Progress, record, live)
	warnings, err := s.Guard.declare(ctx, &record, w, allowStateChange)
	if err != nil {
		return client.Run{}, err
	}
	err = s.keep(ctx, &record)
	if errors.Is(err, store.ErrRival) { // another control service was asked at the same moment
		if watcher, found, err := s.findWatcher(ctx, record); found || err != nil {
			return run.Describe(watcher), err
		}
	}
	for i := 0; err == nil && i < len(warnings); i++ {
		err = journal.Record(ctx, s.Store, run.Stamp(&record, warnings[i]))
	}
	return run.Describe(record), err
}

// Begin records a run that a command will carry out, with no other process's help. done must
// be called after [Supervisor.End]. If Begin fails, neither is to be called.
func (s *Starter) Begin(ctx context.Context, record store.Run, w *workflow.Workflow, allowStateChange bool) (r *run.Run, done func(), err error) {
	record.State, record.Began = store.Running, true
	if err := s.complete(ctx, &record, w); err != nil {
		return nil, nil, err
	}
	warnings, err := s.Guard.declare(ctx, &record, w, allowStateChange)
	if err != nil {
		return nil, nil, err
	}
	if record.ID, err = s.Store.StartRun(ctx, record); err != nil {
		return nil, nil, fmt.Errorf("record the run: %w", err)
	}
	r, done = s.Cache.Add(record, w)
	err = run.TellState(ctx, s.Store, &record)
	for i := 0; err == nil && i < len(warnings); i++ {
		err = r.Announce(ctx, s.Cache.Bus, warnings[i])
	}
	if err != nil {
		defer done()
		_, _ = s.Supervisor.End(ctx, r, err) // if the store refuses this too, the next command ends the run
		return nil, nil, err
	}
	return r, done, nil
}

func (s *Starter) keep(ctx context.Context, record *store.Run) (err error) {
	verb := "started"
	if record.ID == 0 {
		record.ID, err = s.Store.StartRun(ctx, *record)
	} else {
		verb = "restarted"
		if err := s.Ledger.ForgetRun(ctx, record.ID); err != nil {
			return fmt.Errorf("clear the run from the ledger: %w", err)
		}
		err = s.Store.RestartRun(ctx, *record)
	}
	if err != nil {
		return fmt.Errorf("record the run: %w", err)
	}
	if record.Schedule != "" {
		verb += " by the schedule " + record.Schedule + ":"
	}
	return errors.Join(journal.Change(ctx, s.Store, journal.About{Scope: record.Scope, Run: record.ID}, "%s run %d", verb, record.ID), run.TellState(ctx, s.Store, record))
}

// findWatcher returns the run that is already watching as wanted would. Two that differ
// would share the sources, and rate each by the tables of whichever came first.
func (s *Starter) findWatcher(ctx context.Context, wanted store.Run) (_ store.Run, found bool, err error) {
	active, err := s.Store.ActiveRuns(ctx)
	if err != nil {
		return wanted, false, fmt.Errorf("list the active runs: %w", err)
	}
	for _, other := range active {
		switch {
		case !wanted.Watch || !other.IsWatching() || other.Scope != wanted.Scope || other.ID == wanted.ID:
		case wanted.ID == 0 && other.Version == wanted.Version && maps.Equal(other.Vars, wanted.Vars) && maps.Equal(other.LatestTables(), wanted.Tables):
			return other, true, nil
		default:
			return other, true, refusal.Conflict("run %d of %s is watching with another version, variables or tables; end it first with weir stop %[1]d",
				other.ID, other.Scope.Workflow())
		}
	}
	return wanted, false, nil
}

// complete adds to a record what the run must see the same everywhere: its variables,
// and its tables as they are now.
func (s *Starter) complete(ctx context.Context, record *store.Run, w *workflow.Workflow) error {
	record.Scope = batch.ScopeOf(w.Name, record.Scope.Context())
	record.Name = cmp.Or(record.Name, w.Name)
	if record.ID == 0 {
		record.User = journal.User(ctx)
	}
	record.Dir = w.Dir
	record.Hosts = w.Hosts
	record.Alerts = w.Alerts
	record.Tables = map[string]string{}
	record.Vars = w.Vars
	record.Holders = w.Plan.Holders()
	record.Collectors = nil
	record.Standalone = w.Plan.Standalone()
	record.Buffers = (len(w.Plan.Logs()) > 0 || gaps.AreWatched(w.Plan)) && !record.IsPreview()
	record.Targets = w.Plan.Targets()
	record.Watch = record.Watch || w.Plan.Listens() && record.Replay == nil
	for _, collector := range w.Plan.Collectors() {
		record.Collectors = append(record.Collectors, collector.Name)
	}
	record.Overridden = w.Overridden
	if record.Started.IsZero() {
		record.Started = time.Now().UTC()
	}
	if why := rerate.Check(w.Plan); why != nil && record.Rerate != nil {
		return refusal.Conflict("%s cannot be rated again: %v", w.Name, why)
	}
	if record.Rerate != nil && record.Rerate.Mixed != "" && len(rerate.Revisers(w.Plan)) > 0 {
		return refusal.Conflict("the batches were rated with different values of %s, but an aggregate has one price for all of them; choose it with --var %[1]s=…", record.Rerate.Mixed)
	}
	err := s.keepFiles(ctx, record, w)
	if err != nil && !retry.IsTransient(err) && !errors.Is(err, writers.ErrUnfinished) {
		return refusal.Conflict("%v", err)
	}
	return err
}

// keepFiles loads and stores a run's tables as they are now, and the files of a run that has no
// version. It notes those outside its folder, so that a re-rate can tell what it delivered.
func (s *Starter) keepFiles(ctx context.Context, record *store.Run, w *workflow.Workflow) (err error) {
	// The tables come first, since they wait for a writer, and the folder's files include them.
	record.TableSources = map[string]string{}
	for _, t := range w.Tables {
		record.TableSources[t.Name()] = run.TableSource(record, t)
		err = errors.Join(err, s.loadTable(ctx, record, t))
	}
	if err != nil {
		return err
	}
	record.TablesRead = time.Now().UTC()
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
		if err != nil {
			return err
		}
		if record.Files[name], err = s.Store.KeepFile(ctx, content); err != nil {
			return fmt.Errorf("store a file: %w", err)
		}
	}
	return nil
}

func (s *Starter) loadTable(ctx context.Context, record *store.Run, t workflow.Table) error {
	content, err := s.Cache.ReadTable(ctx, record, t)
	if err != nil {
		return err
	}
	if record.Tables[t.Name()], err = s.Store.KeepFile(ctx, content); err != nil {
		return fmt.Errorf("table %s: %w", t.Name(), err)
	}
	return t.Load(content)
}
