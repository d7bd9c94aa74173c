package control

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

const pruneInterval = 24 * time.Hour

// chores holds when each was last done.
const chores = store.Catalog[time.Time]("chores")

// KeepTending calls Tend until ctx ends.
func (s *Service) KeepTending(ctx context.Context) {
	every(ctx, 10*time.Second, "look for trouble", s.Tend)
}

// Tend raises the alerts that no batch would, and prunes once a day.
func (s *Service) Tend(ctx context.Context) error {
	latest, err := s.Store.LatestRuns(ctx)
	for _, record := range latest {
		err = errors.Join(err, s.alertToSilence(ctx, record), s.alertToBacklog(ctx, record))
	}
	return errors.Join(err, s.pruneIfDue(ctx))
}

func (s *Service) alert(ctx context.Context, record store.Run, id, agent, message string) error {
	return s.tell(ctx, batch.Event{ID: id, Type: batch.TypeAlert, Level: batch.Warning, Scope: record.Scope, Agent: agent, Message: message})
}

// alertToSilence alerts once for each spell in which no collector of a workflow finds anything.
func (s *Service) alertToSilence(ctx context.Context, record store.Run) error {
	if record.Alerts.Silence == 0 {
		return nil
	}
	var err error
	for _, collector := range record.Collectors {
		marks, readErr := s.Ledger.Marks(ctx, record.Scope, collector)
		var last time.Time
		for _, mark := range marks {
			if mark.Time.After(last) {
				last = mark.Time
			}
		}
		if len(marks) == 0 {
			for first, err := range s.Store.ListRuns(ctx, store.RunFilter{Place: store.PlaceOf(record.Scope), Page: store.Page{Limit: 1}}) {
				last, readErr = first.Started, errors.Join(readErr, err)
			}
		}
		err = errors.Join(err, readErr)
		if readErr == nil && time.Since(last) > record.Alerts.Silence {
			err = errors.Join(err, s.alert(ctx, record, fmt.Sprint("silence-", record.Scope, "-", collector, "-", last.UnixMilli()), collector,
				fmt.Sprintf("nothing has been collected since %s, which is more than %s ago", last.Format(time.RFC3339), record.Alerts.Silence)))
		}
	}
	return err
}

// alertToBacklog alerts once a day while the backlog is over its limit, and each time it doubles.
func (s *Service) alertToBacklog(ctx context.Context, record store.Run) error {
	counts, err := s.Store.CountEntries(ctx, store.Filter{Place: store.PlaceOf(record.Scope), Kinds: batch.ErrorKinds})
	var open int64
	for _, count := range counts {
		open += count.Entries
	}
	if err != nil || record.Alerts.Backlog <= 0 || open < record.Alerts.Backlog {
		return err
	}
	id := fmt.Sprint("backlog-", record.Scope, "-", time.Now().UTC().Format(time.DateOnly), "-", bits.Len64(uint64(open/record.Alerts.Backlog)))
	return s.alert(ctx, record, id, "ecs", fmt.Sprintf("the backlog in ECS has grown to %d", open))
}

func (s *Service) pruneIfDue(ctx context.Context) error {
	done, err := chores.Read(ctx, s.Store)
	if err != nil || time.Since(done["prune"]) < pruneInterval {
		return err
	}
	var due bool
	err = chores.Change(ctx, s.Store, func(now map[string]time.Time) error {
		due = now["prune"].Equal(done["prune"]) && !now["prune"].IsZero()
		now["prune"] = time.Now().UTC()
		return nil
	})
	if err == nil && due {
		_, err = s.pruneStore(ctx, false)
	}
	return err
}

func (s *Service) pruneStore(ctx context.Context, dry bool) (store.Pruned, error) {
	keep, now := s.Cache.System.Keep, time.Now()
	cutoffs := store.Cutoffs{
		Events: now.Add(-keep.Events), ClosedEntries: now.Add(-keep.ClosedEntries), Trails: now.Add(-keep.Trails), Audits: now.Add(-keep.Audits), Runs: now.Add(-keep.Runs),
	}
	all, err := s.listSchedules(ctx)
	if err != nil {
		return store.Pruned{}, err
	}
	for _, schedule := range all {
		if start, replay := schedule.Start, schedule.Replay; start != nil {
			cutoffs.Pinned = append(cutoffs.Pinned, fmt.Sprint(start.Workflow, "@", start.Version))
		} else {
			cutoffs.Pinned = append(cutoffs.Pinned, fmt.Sprint(replay.Select.Workflow, "@", replay.Version))
		}
	}
	pruned, err := s.Store.Prune(ctx, cutoffs, dry)
	for _, id := range pruned.Runs {
		if err == nil && !dry {
			err = s.Ledger.ForgetRun(ctx, id)
		}
	}
	return pruned, err
}

func (s *Service) prune(ctx context.Context, how client.Prune) (client.Pruned, error) {
	before, err := s.Store.Size(ctx)
	if err != nil {
		return client.Pruned{}, err
	}
	p, err := s.pruneStore(ctx, how.Preview)
	after, sizeErr := s.Store.Size(ctx)
	if err == nil && !how.Preview {
		err = s.changed(ctx, about{}, "pruned %d events, %d closed entries, %d audits and %d runs", p.Events, p.Entries, p.Audits, len(p.Runs))
	}
	return client.Pruned{
		Events: p.Events, Entries: p.Entries, Audits: p.Audits, Trails: p.Trails, Runs: int64(len(p.Runs)), Versions: p.Versions, Files: p.Files,
		SizeBefore: before, SizeAfter: after,
	}, errors.Join(err, sizeErr)
}
