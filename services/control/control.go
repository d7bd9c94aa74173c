// Package control is the service that holds the deployed workflows and what should be
// running, and gives the account of it all. It moves no record, and keeps nothing in
// memory, so any number of it can run.
package control

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/outage"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// Service has the operations of [client.Client], under the same names.
type Service struct {
	Store  store.Store
	Ledger ledger.Ledger
	Roster *run.Roster
}

func refuse(status int, format string, args ...any) error {
	return &client.Problem{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

// Begin records a run that the caller will carry out, with no other service's help.
// done must be called after End.
func (s *Service) Begin(ctx context.Context, record store.Run, w *workflow.Workflow, allowStateChange bool) (r *run.Run, done func(), err error) {
	record.State = store.Running
	if err := s.fix(ctx, &record, w); err != nil {
		return nil, nil, err
	}
	if err := s.record(ctx, &record, w, allowStateChange); err != nil {
		return nil, nil, err
	}
	r, done = s.Roster.Add(record, w)
	return r, done, nil
}

// End records how a run from Begin has ended, and returns it. cause is nil if it is done.
func (s *Service) End(ctx context.Context, id int64, cause error) (client.Run, error) {
	err := s.Store.UpdateRun(ctx, id, func(p *store.Progress) {
		switch {
		case cause == nil:
			p.Conclude(store.Done, "")
		case errors.Is(cause, context.Canceled):
			p.Conclude(store.Stopped, "")
		default:
			p.Conclude(store.Failed, cause.Error())
		}
		p.End()
	})
	ended, statusErr := s.Status(ctx, id)
	return ended, errors.Join(err, statusErr)
}

// fix completes a record with what the run must see the same everywhere: its variables,
// and its tables as they are now.
func (s *Service) fix(ctx context.Context, record *store.Run, w *workflow.Workflow) error {
	record.Scope, record.Dir, record.Vars, record.Started = ledger.ScopeOf(w.Name), w.Dir, w.Vars, time.Now().UTC()
	record.Tables = map[string]string{}
	err := w.LoadTables(func(table, path string) ([]byte, error) {
		content, err := os.ReadFile(path)
		if err == nil {
			record.Tables[table], err = s.Store.KeepFile(ctx, content)
		}
		return content, err
	})
	if err != nil && !outage.Is(err) {
		return refuse(http.StatusConflict, "%v", err)
	}
	return err
}

func (s *Service) record(ctx context.Context, record *store.Run, w *workflow.Workflow, allowStateChange bool) error {
	err := s.Ledger.DeclareState(ctx, record.Scope, w.Plan.StateMeanings(), allowStateChange)
	if _, changed := errors.AsType[*ledger.StateChangeError](err); changed {
		command := "weir run"
		if record.Served {
			command = "weir start"
		}
		return refuse(http.StatusConflict, "%v, so records could be delivered twice; undo the change, or accept it with %s --allow-state-change", err, command)
	}
	if err == nil {
		err = s.Ledger.LimitQueue(ctx, record.Scope, w.QueueLimit)
	}
	if err == nil {
		record.ID, err = s.Store.StartRun(ctx, *record)
	}
	return err
}
