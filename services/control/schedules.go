package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/netresearch/go-cron"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

const schedules = store.Catalog[client.Schedule]("schedules")

func nextFiring(s client.Schedule, after time.Time) (time.Time, error) {
	zone, err := time.LoadLocation(s.Timezone)
	if err != nil || s.Timezone == "Local" {
		return time.Time{}, invalid("%q is not a time zone such as Europe/London", s.Timezone)
	}
	times, err := cron.ParseStandard("TZ=" + zone.String() + " " + s.Cron)
	if err != nil {
		return time.Time{}, invalid("%q is not a cron expression such as \"*/5 * * * *\" or \"@every 30s\": %v", s.Cron, err)
	}
	next := times.Next(after.In(zone))
	for namesHours(times) && isRepeated(next) {
		next = times.Next(next)
	}
	if next.IsZero() {
		return next, invalid("%q never comes", s.Cron)
	}
	return next.UTC(), nil
}

func namesHours(times cron.Schedule) bool {
	const everyHour = 1<<24 - 1
	spec, isSpec := times.(*cron.SpecSchedule)
	return isSpec && spec.Hour&everyHour != everyHour
}

// isRepeated reports whether the clocks have been put back, and show t for the second time.
func isRepeated(t time.Time) bool {
	change, _ := t.ZoneBounds()
	_, before := change.Add(-time.Second).Zone()
	_, after := t.Zone()
	return !change.IsZero() && t.Sub(change) < time.Duration(before-after)*time.Second
}

func (s *Service) setSchedule(ctx context.Context, schedule client.Schedule) (_ client.Schedule, err error) {
	switch {
	case (schedule.Start == nil) == (schedule.Replay == nil):
		err = invalid("a schedule has either a run to start or a replay")
	case schedule.Replay != nil && schedule.Replay.MaxTries == 0:
		err = invalid("a replay on a schedule needs a limit of tries")
	case schedule.Replay != nil:
		err = s.checkRule(ctx, *schedule.Replay)
	case schedule.Start.Watch:
		err = invalid("a run that watches needs no schedule")
	default:
		err = s.checkStart(ctx, *schedule.Start)
	}
	schedule.User = callerOf(ctx).name
	if err == nil {
		schedule.Next, err = nextFiring(schedule, time.Now())
	}
	if err == nil {
		err = schedules.Change(ctx, s.Store, func(all map[string]client.Schedule) error { all[schedule.Name] = schedule; return nil })
	}
	if err != nil {
		return client.Schedule{}, err
	}
	return schedule, s.changed(ctx, about{}, "set the schedule %s to %s", schedule.Name, schedule.Cron)
}

// checkStart finds now the mistakes that would otherwise show at night.
func (s *Service) checkStart(ctx context.Context, request client.Start) error {
	record, err := s.planStart(ctx, request)
	if err != nil {
		return err
	}
	if _, err := s.Cache.In(request.Context); err != nil {
		return missing("%v", err)
	}
	_, release, err := s.Cache.Load(ctx, record)
	if err == nil {
		release()
	}
	return err
}

func (s *Service) checkRule(ctx context.Context, rule client.Replay) error {
	chosen := rule.Select
	if _, err := s.Cache.In(chosen.Context); err != nil {
		return missing("%v", err)
	}
	switch {
	case !chosen.From.IsZero() || !chosen.To.IsZero():
		return invalid("a rule cannot choose by time, which would not move on with it")
	case chosen.Previewed != "":
		return invalid("a rule cannot choose by a preview, which serves only once")
	case chosen.Workflow == "" && rule.Version != 0:
		return invalid("a rule with a version needs a workflow")
	case chosen.Workflow == "":
		return RequireChoice(chosen)
	}
	_, err := s.findVersion(ctx, chosen.Workflow, rule.Version)
	return err
}

func (s *Service) removeSchedule(ctx context.Context, name string) error {
	err := schedules.Change(ctx, s.Store, func(all map[string]client.Schedule) error {
		if _, found := all[name]; !found {
			return missing("there is no schedule %q", name)
		}
		delete(all, name)
		return nil
	})
	if err != nil {
		return err
	}
	return s.changed(ctx, about{}, "removed the schedule %s", name)
}

func (s *Service) listSchedules(ctx context.Context) ([]client.Schedule, error) {
	all, err := schedules.Read(ctx, s.Store)
	return slices.SortedFunc(maps.Values(all), func(a, b client.Schedule) int { return strings.Compare(a.Name, b.Name) }), err
}

// fireSchedules moves a schedule on only after its run is recorded, and the store takes one
// run for each firing. A crash between the two thus neither loses nor repeats one.
func (s *Service) fireSchedules(ctx context.Context) error {
	all, err := s.listSchedules(ctx)
	for _, schedule := range all {
		if time.Now().Before(schedule.Next) {
			continue
		}
		failure := s.fire(WithUser(ctx, schedule.User), schedule)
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

func (s *Service) fire(ctx context.Context, schedule client.Schedule) error {
	active, err := s.Store.ActiveRuns(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(active, func(r store.Run) bool { return r.Schedule == schedule.Name && r.Due.Before(schedule.Next) }) {
		return errOverlap
	}
	plans := make([]store.Run, 1)
	if schedule.Start != nil {
		plans[0], err = s.planStart(ctx, *schedule.Start)
	} else {
		plans, err = s.PlanReplay(ctx, *schedule.Replay)
	}
	if err != nil {
		return err
	}
	for part, plan := range plans {
		plan.Schedule = schedule.Name
		plan.Due = schedule.Next
		plan.Part = part
		if _, failure := s.serve(ctx, plan, false); !errors.Is(failure, store.ErrRival) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (s *Service) tellUnfired(ctx context.Context, schedule client.Schedule, cause error) error {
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
	return s.tell(ctx, event)
}
