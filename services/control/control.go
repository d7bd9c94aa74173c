// Package control is the service that holds the deployed workflows and what should be
// running, carries out what operators ask for, and gives the account of it all. It moves
// no record, and any number of it can run.
package control

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

// Service serves the operations of [client.Client].
type Service struct {
	Store  store.Store
	Ledger ledger.Ledger
	State  keyed.Reader
	Status status.Store
	Cache  *run.Cache
	// OnlyReplays is set where no collector would take up a run.
	OnlyReplays bool
	// Home is nil if its state is thrown away, and owns nothing.
	Home *Home
	// Unattended means that no process works in the data folder, whatever its runs say.
	Unattended bool

	tally tally
}

func refuse(status int, format string, args ...any) error {
	return &client.Problem{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

func conflict(format string, args ...any) error { return refuse(http.StatusConflict, format, args...) }
func missing(format string, args ...any) error  { return refuse(http.StatusNotFound, format, args...) }

func invalid(format string, args ...any) error {
	return refuse(http.StatusUnprocessableEntity, format, args...)
}

// tell records an event that no log level hides.
func (s *Service) tell(ctx context.Context, event batch.Event) error {
	event.Time = time.Now().UTC()
	if event.ID == "" {
		event.ID = rand.Text()
	}
	return s.Store.StageEvents(ctx, agent.Attempt{}, []batch.Event{event})
}

// about is what a change concerns.
type about struct {
	scope batch.Scope
	run   int64
}

// changed records what the caller has done.
func (s *Service) changed(ctx context.Context, what about, format string, args ...any) error {
	return s.tell(ctx, batch.Event{
		Type: batch.TypeChange, Level: batch.Info, Scope: what.scope, Run: what.run, User: callerOf(ctx).name, Message: fmt.Sprintf(format, args...),
	})
}

func placeOf(p client.Place) (store.Place, store.Span) {
	place := store.Place{Workflow: p.Workflow, Context: p.Context}
	if p.Run != 0 {
		place.Runs = []int64{p.Run}
	}
	return place, store.Span{From: p.From, To: p.To}
}
