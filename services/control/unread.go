package control

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// unread returns the input that keeps a scope's audit open, by name.
func (s *Service) unread(ctx context.Context, scope batch.Scope) ([]store.Unread, error) {
	all, err := store.UnreadOf(scope).Read(ctx, s.Store)
	maps.DeleteFunc(all, func(_ string, u store.Unread) bool { return u.Dismissed })
	return slices.SortedFunc(maps.Values(all), func(a, b store.Unread) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.ID, b.ID))
	}), err
}

// dismiss takes an operator's word that a source need not be read.
func (s *Service) dismiss(ctx context.Context, d client.Dismissal) error {
	scopes, err := s.scopesOf(ctx, client.Place{Workflow: d.Workflow, Context: d.Context})
	if err != nil {
		return err
	}
	found := map[batch.Scope][]store.Unread{}
	for _, scope := range scopes {
		all, err := s.unread(ctx, scope)
		if err != nil {
			return err
		}
		all = slices.DeleteFunc(all, func(u store.Unread) bool { return u.Source != d.Source && path.Base(u.Source) != d.Source })
		if len(all) > 0 {
			found[scope] = all
		}
	}
	if len(found) > 1 {
		return conflict("%s is unread in %v; choose one with --workflow or --context", d.Source, slices.Sorted(maps.Keys(found)))
	}
	for scope, chosen := range found {
		return s.dismissIn(ctx, scope, chosen, d)
	}
	return missing("no source %q is unread; see weir sources", d.Source)
}

func (s *Service) dismissIn(ctx context.Context, scope batch.Scope, chosen []store.Unread, d client.Dismissal) error {
	if other := chosen[len(chosen)-1].Source; other != chosen[0].Source {
		return conflict("both %s and %s are unread; give the whole name", chosen[0].Source, other)
	}
	err := store.UnreadOf(scope).Change(ctx, s.Store, func(all map[string]store.Unread) error {
		for _, u := range chosen {
			u.Dismissed = true
			all[u.Key()] = u
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.changed(ctx, about{scope: scope}, "dismissed the unread source %s: %s", chosen[0].Source, d.Reason)
}
