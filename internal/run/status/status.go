// Package status is what the services tell each other beside the ledger: who is live, why sources
// wait, how far input has been read, and how a connection looks from each of them.
package status

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
)

const heartbeat = time.Second

// Store keeps statuses. Nothing in it decides what becomes of a record, and a crash may clear it.
type Store interface {
	// SetStatus keeps a value for a time. With no time it removes the value.
	SetStatus(ctx context.Context, key string, value []byte, life time.Duration) error
	// Statuses returns the values whose keys start with prefix.
	Statuses(ctx context.Context, prefix string) (map[string][]byte, error)
}

// Instance is one service in one process.
type Instance struct {
	ID      string `json:"id"`
	Service string `json:"service"`
	// Name is its execution name, to which a workflow can be pinned.
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
}

// Takes reports whether the instance may work for a workflow that is pinned to hosts.
func (i Instance) Takes(hosts []string) bool {
	return len(hosts) == 0 || slices.Contains(hosts, i.Name)
}

func post(ctx context.Context, s Store, key string, value any, life time.Duration) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.SetStatus(ctx, key, content, life)
}

// read returns the values under a prefix, by the rest of their keys.
func read[T any](ctx context.Context, s Store, prefix string) (map[string]T, error) {
	values, err := s.Statuses(ctx, prefix)
	all := map[string]T{}
	for key, content := range values {
		var value T
		err = cmp.Or(err, json.Unmarshal(content, &value))
		all[strings.TrimPrefix(key, prefix)] = value
	}
	return all, err
}

// Arrive shows an instance as live for a lease's time.
func (i Instance) Arrive(ctx context.Context, s Store) error {
	return post(ctx, s, "live/"+i.ID, i, batch.LeaseTime)
}

// Stay keeps an instance live, and tests the connections that it is asked to, until ctx ends.
// What fails here shows in the service's health check.
func (i Instance) Stay(ctx context.Context, s Store, test func(ctx context.Context, connection string) error) {
	for ; ctx.Err() == nil; _ = retry.Sleep(ctx, heartbeat) {
		_ = i.Arrive(ctx, s)
		i.answer(ctx, s, test)
	}
	_ = post(context.WithoutCancel(ctx), s, "live/"+i.ID, i, 0)
}

// Live returns the instances that are at work, by service and name.
func Live(ctx context.Context, s Store) ([]Instance, error) {
	all, err := read[Instance](ctx, s, "live/")
	return slices.SortedFunc(maps.Values(all), func(a, b Instance) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	}), err
}

// Able returns those of a service that may work for a workflow that is pinned to hosts.
func Able(live []Instance, service string, hosts []string) []Instance {
	return slices.DeleteFunc(slices.Clone(live), func(i Instance) bool { return i.Service != service || !i.Takes(hosts) })
}
