package events

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/audit"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

const (
	eventsPerMessage = 100
	pollInterval     = 500 * time.Millisecond
	// The pause before another try doubles, so a message is given up after about 18 hours.
	maxTries = 16
)

// cursor is how far a rule has come. Whichever service finds it due moves Next on before
// it sends, which keeps the others out.
type cursor struct {
	After int64     `json:"after"`
	Next  time.Time `json:"next"`
	// Count is the number of events in a message that has been tried, so that each try is the same.
	Count int `json:"count,omitempty"`
	Tries int `json:"tries,omitempty"`
}

const cursors = store.Catalog[cursor]("notify")

var errTaken = errors.New("another service has the rule")

// BeginRules has each rule that is new start after the events that there are now.
func (s *Service) BeginRules(ctx context.Context) error {
	if len(s.System.Notify) == 0 {
		return nil
	}
	last, err := s.Store.LastEvent(ctx)
	if err != nil {
		return err
	}
	return cursors.Change(ctx, s.Store, func(all map[string]cursor) error {
		for _, rule := range s.System.Notify {
			if _, known := all[rule.Key]; !known {
				all[rule.Key] = cursor{After: last}
			}
		}
		return nil
	})
}

// Notify sends events on by the system's rules until ctx ends.
func (s *Service) Notify(ctx context.Context) {
	for ; ctx.Err() == nil; _ = retry.Sleep(ctx, pollInterval) {
		s.NotifyOnce(ctx)
	}
}

// NotifyOnce sends a message for each rule that has events and is due.
func (s *Service) NotifyOnce(ctx context.Context) {
	var sending sync.WaitGroup
	for _, rule := range s.System.Notify {
		sending.Go(func() {
			if err := s.follow(ctx, rule.Key, rule.Value); err != nil && !errors.Is(err, errTaken) && ctx.Err() == nil {
				slog.WarnContext(ctx, "a notification will be tried again", "rule", rule.Key, "error", err)
			}
		})
	}
	sending.Wait()
}

func (s *Service) follow(ctx context.Context, name string, rule system.Rule) error {
	all, err := cursors.Read(ctx, s.Store)
	at := all[name]
	if err != nil || time.Now().Before(at.Next) {
		return err
	}
	events, err := s.pending(ctx, rule, at)
	if err != nil || len(events) == 0 {
		return err
	}
	taken := cursor{After: at.After, Next: time.Now().Add(2 * connect.Timeout), Count: len(events), Tries: at.Tries + 1}
	if err := s.move(ctx, name, at, taken); err != nil {
		return err
	}
	next, failure := taken, s.send(ctx, name, rule, events)
	next.Next = time.Now().Add(time.Minute / time.Duration(rule.PerMinute))
	if failure != nil && taken.Tries < maxTries {
		next.Next = time.Now().Add(time.Second << taken.Tries)
		return errors.Join(failure, s.tellFailure(ctx, name, taken, failure), s.move(ctx, name, taken, next))
	}
	if failure != nil {
		err = s.tellFailure(ctx, name, taken, failure)
	}
	return errors.Join(err, s.move(ctx, name, taken, cursor{After: events[len(events)-1].ID, Next: next.Next}))
}

func (s *Service) pending(ctx context.Context, rule system.Rule, at cursor) ([]client.Event, error) {
	filter := store.EventFilter{Place: store.Place{Workflow: rule.Workflow}, Types: rule.Types, Level: batch.Level(rule.Level)}
	filter.Page = store.Page{After: at.After, Limit: cmp.Or(at.Count, eventsPerMessage)}
	return run.DescribeAll(s.Store.Events(ctx, filter), audit.DescribeEvent)
}

func (s *Service) move(ctx context.Context, name string, from, to cursor) error {
	return cursors.Change(ctx, s.Store, func(all map[string]cursor) error {
		if now := all[name]; now.After != from.After || now.Tries != from.Tries {
			return errTaken
		}
		all[name] = to
		return nil
	})
}

// tellFailure records the first failure of a message, and the last.
func (s *Service) tellFailure(ctx context.Context, rule string, at cursor, cause error) error {
	outcome, told := map[int]string{1: "will be tried again", maxTries: "has been given up"}[at.Tries]
	if !told {
		return nil
	}
	return s.Store.StageEvents(ctx, agent.Attempt{}, []batch.Event{{
		ID: rand.Text(), Time: time.Now().UTC(), Type: batch.TypeFailure, Level: batch.Warning, Agent: "notify",
		Message: fmt.Sprintf("a message of the rule %s %s: %v", rule, outcome, cause),
	}})
}

func (s *Service) send(ctx context.Context, name string, rule system.Rule, events []client.Event) error {
	via, err := s.System.Connection(rule.Via)
	if err != nil {
		return err
	}
	if connect.KindOf(via) == connect.Web {
		body, err := json.Marshal(map[string]any{"system": s.System.Name, "rule": name, "events": events})
		if err != nil {
			return err
		}
		return connect.Post(ctx, via, fmt.Sprint(events[0].ID, "-", events[len(events)-1].ID), body)
	}
	var text strings.Builder
	for _, e := range events {
		fmt.Fprintf(&text, "%s  %s  %s  %s\n  %s\n\n", e.Time.Format(time.RFC3339), e.Level, e.Workflow, e.Type, e.Message)
	}
	subject := fmt.Sprintf("[%s] %.120s", s.System.Name, strings.Join(strings.Fields(events[0].Message), " "))
	if len(events) > 1 {
		subject += fmt.Sprintf(" (and %d more)", len(events)-1)
	}
	return connect.SendMail(ctx, via, connect.Letter{From: rule.From, To: rule.To, Subject: subject, Text: text.String()})
}
