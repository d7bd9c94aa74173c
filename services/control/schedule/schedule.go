// Package schedule owns what control does by the clock: runs and replays on a schedule, alerts,
// and pruning. It must not know HTTP, or how a run is carried out.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config/crontab"
	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control/runs"
)

// Scheduler keeps the schedules, and starts their runs. Any number may work on one store.
type Scheduler struct {
	Store   runs.Store
	Cache   *run.Cache
	Starter *runs.Starter
	ECS     *ecs.Editor
}

const schedules = store.Catalog[client.Schedule]("schedules")

func nextFiring(s client.Schedule, after time.Time) (time.Time, error) {
	zone, err := time.LoadLocation(s.Timezone)
	if err != nil || s.Timezone == "Local" {
		return time.Time{}, refusal.Invalid("%q is not a time zone such as Europe/London", s.Timezone)
	}
	times, err := crontab.Parse(s.Cron, zone)
	if err != nil {
		return time.Time{}, refusal.Invalid("%v", err)
	}
	next := times.Next(after)
	if next.IsZero() {
		return next, refusal.Invalid("%q never comes", s.Cron)
	}
	return next, nil
}

// Set adds or replaces a schedule, and returns it with its next time.
func (s *Scheduler) Set(ctx context.Context, schedule client.Schedule) (_ client.Schedule, err error) {
	if err := s.check(ctx, schedule); err != nil {
		return schedule, err
	}
	schedule.User = journal.User(ctx)
	if schedule.Next, err = nextFiring(schedule, time.Now()); err != nil {
		return schedule, err
	}
	if err := schedules.Change(ctx, s.Store, func(all map[string]client.Schedule) error { all[schedule.Name] = schedule; return nil }); err != nil {
		return schedule, fmt.Errorf("store the schedule: %w", err)
	}
	return schedule, journal.Change(ctx, s.Store, journal.About{}, "set the schedule %s to %s", schedule.Name, schedule.Cron)
}

// check finds now the mistakes that would otherwise show at night.
func (s *Scheduler) check(ctx context.Context, schedule client.Schedule) error {
	switch {
	case (schedule.Start == nil) == (schedule.Replay == nil):
		return refusal.Invalid("a schedule has either a run to start or a replay")
	case schedule.Replay != nil && schedule.Replay.MaxTries == 0:
		return refusal.Invalid("a replay on a schedule needs a limit of tries")
	case schedule.Replay != nil:
		return s.checkRule(ctx, *schedule.Replay)
	case schedule.Start.Watch:
		return refusal.Invalid("a run that watches needs no schedule")
	}
	record, err := s.Starter.Plan(ctx, *schedule.Start)
	if err != nil {
		return err
	}
	if _, err := s.Cache.CatalogFor(schedule.Start.Context); err != nil {
		return err
	}
	_, release, err := s.Cache.Load(ctx, record)
	if err != nil {
		return err
	}
	release()
	return nil
}

func (s *Scheduler) checkRule(ctx context.Context, rule client.Replay) error {
	chosen := rule.Select
	if _, err := s.Cache.CatalogFor(chosen.Context); err != nil {
		return err
	}
	switch {
	case !chosen.From.IsZero() || !chosen.To.IsZero():
		return refusal.Invalid("a rule cannot choose by time, which would not move on with it")
	case chosen.Previewed != "":
		return refusal.Invalid("a rule cannot choose by a preview, which serves only once")
	case chosen.Workflow == "" && rule.Version != 0:
		return refusal.Invalid("a rule with a version needs a workflow")
	case chosen.Workflow == "":
		return ecs.RequireChoice(chosen)
	}
	_, err := run.LookupVersion(ctx, s.Store, chosen.Workflow, rule.Version)
	return err
}

// Remove removes a schedule.
func (s *Scheduler) Remove(ctx context.Context, name string) error {
	err := schedules.Change(ctx, s.Store, func(all map[string]client.Schedule) error {
		if _, found := all[name]; !found {
			return refusal.NotFound("there is no schedule %q", name)
		}
		delete(all, name)
		return nil
	})
	if err != nil {
		return err
	}
	return journal.Change(ctx, s.Store, journal.About{}, "removed the schedule %s", name)
}

// List returns the schedules by name.
func (s *Scheduler) List(ctx context.Context) ([]client.Schedule, error) {
	all, err := schedules.Read(ctx, s.Store)
	if err != nil {
		return nil, fmt.Errorf("read the schedules: %w", err)
	}
	return slices.SortedFunc(maps.Values(all), func(a, b client.Schedule) int { return strings.Compare(a.Name, b.Name) }), nil
}

// Rename has the schedules of a workflow follow it to its new name.
func (s *Scheduler) Rename(ctx context.Context, r client.Rename) error {
	return schedules.Change(ctx, s.Store, func(all map[string]client.Schedule) error {
		for _, schedule := range all {
			if start := schedule.Start; start != nil && start.Workflow == r.From {
				start.Workflow = r.To
			} else if replay := schedule.Replay; replay != nil && replay.Select.Workflow == r.From {
				replay.Select.Workflow = r.To
			}
		}
		return nil
	})
}

// FireDue starts the runs that are due. It moves a schedule on only after its run is recorded, and
// the store takes one run for each firing. A crash between the two thus neither loses nor repeats one.
func (s *Scheduler) FireDue(ctx context.Context) error {
	all, err := s.List(ctx)
	for _, schedule := range all {
		if time.Now().Before(schedule.Next) {
			continue
		}
		failure := s.fire(journal.WithUser(ctx, schedule.User), schedule)
		if retry.IsTransient(failure) || ctx.Err() != nil {
			return failure
		}
		if errors.Is(failure, writers.ErrUnfinished) { // it stays due until its table has been written
			err = errors.Join(err, s.tellUnfired(ctx, schedule, failure))
			continue
		}
		err = errors.Join(err, s.tellUnfired(ctx, schedule, failure), schedules.Change(ctx, s.Store, func(all map[string]client.Schedule) (err error) {
			if now, found := all[schedule.Name]; found && now.Next.Equal(schedule.Next) {
				now.Next, err = nextFiring(now, time.Now())
				all[schedule.Name] = now
			}
			return err
		}))
	}
	return err
}

var errOverlap = errors.New("its last run has not ended")

func (s *Scheduler) fire(ctx context.Context, schedule client.Schedule) error {
	active, err := s.Store.ActiveRuns(ctx)
	if err != nil {
		return fmt.Errorf("list the active runs: %w", err)
	}
	if slices.ContainsFunc(active, func(r store.Run) bool { return r.Schedule == schedule.Name && r.Due.Before(schedule.Next) }) {
		return errOverlap
	}
	plans := make([]store.Run, 1)
	if schedule.Start != nil {
		plans[0], err = s.Starter.Plan(ctx, *schedule.Start)
	} else {
		plans, err = s.ECS.PlanReplay(ctx, *schedule.Replay)
	}
	if err != nil {
		return err
	}
	for part, plan := range plans {
		plan.Schedule = schedule.Name
		plan.Due = schedule.Next
		plan.Part = part
		if _, failure := s.Starter.Queue(ctx, plan, false); !errors.Is(failure, store.ErrRival) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (s *Scheduler) tellUnfired(ctx context.Context, schedule client.Schedule, cause error) error {
	if cause == nil {
		return nil
	}
	event := batch.Event{
		ID: fmt.Sprint("unfired-", schedule.Name, "-", schedule.Next.Unix()), Type: batch.TypeFailure, Level: batch.Error, Agent: "control",
		Message: fmt.Sprintf("the schedule %s has started nothing: %v", schedule.Name, cause),
	}
	if errors.Is(cause, errOverlap) {
		event.Type, event.Level = batch.TypeMessage, batch.Info
	}
	return journal.Record(ctx, s.Store, event)
}
