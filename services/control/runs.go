package control

import (
	"context"
	"errors"
	"iter"
	"maps"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/pkg/client"
)

func (s *Service) findRun(ctx context.Context, id int64) (store.Run, error) {
	record, err := s.Store.Run(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = missing("there is no run %d", id)
	}
	return record, err
}

func (s *Service) status(ctx context.Context, id int64) (client.Run, error) {
	record, err := s.findRun(ctx, id)
	return wire.Run(record), err
}

func (s *Service) runs(ctx context.Context, q client.RunQuery, page store.Page) iter.Seq2[client.Run, error] {
	filter := store.RunFilter{Keyword: q.Keyword, Page: page}
	filter.Place, filter.Span = placeOf(q.Place)
	if q.State != "" {
		filter.States = []store.RunState{store.RunState(q.State)}
	}
	return describeEach(s.Store.ListRuns(ctx, filter), wire.Run)
}

func (s *Service) stop(ctx context.Context, id int64, how client.Stop) (client.Run, error) {
	record, err := s.findRun(ctx, id)
	switch {
	case err != nil:
	case !record.Ended.IsZero():
		err = conflict("run %d has ended already; its state is %s", id, record.State)
	case !record.Served:
		err = conflict("run %d is that of a command; stop it with Ctrl-C", id)
	default:
		err = s.Store.UpdateRun(ctx, id, record.Restarts, func(p *store.Progress) {
			p.Conclude(store.Stopped, "")
			p.RollBack = p.RollBack || how.Now
		})
	}
	if err == nil {
		var when string
		if how.Now {
			when = " at once"
		}
		err = s.changed(ctx, about{record.Scope, id}, "stopped run %d%s", id, when)
	}
	return wire.Run(record), err
}

func (s *Service) restart(ctx context.Context, id int64, how client.Restart) (client.Run, error) {
	record, err := s.findRun(ctx, id)
	if err != nil {
		return client.Run{}, err
	}
	if !record.CanRestart() {
		return client.Run{}, conflict("run %d is %s, and only one in error or waiting can be restarted", id, record.State)
	}
	record.Earlier = append(record.Earlier, record.Recipe)
	record.Files = nil
	if how.ResetParams {
		record.Vars = nil
	}
	record.Restarts, record.Vars = record.Restarts+1, inherit(record.Vars, how.Vars)
	if _, err := s.serve(ctx, record, false); errors.Is(err, store.ErrRival) {
		return client.Run{}, conflict("run %d has changed meanwhile, or its schedule has another run under way", id)
	} else if err != nil {
		return client.Run{}, err
	}
	return s.status(ctx, id)
}

// inherit returns the variables of an earlier run, with those that are given now.
func inherit(earlier map[string]config.Var, given map[string]client.Var) map[string]config.Var {
	vars := map[string]config.Var{}
	for name, v := range earlier {
		v.Inherited = true
		vars[name] = v
	}
	maps.Copy(vars, Vars(given))
	return vars
}
