package status

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
)

// TellRequests says how many places one process has taken in a scope's queue. Those of a
// process that dies are given back in a lease's time.
func TellRequests(ctx context.Context, s Store, scope batch.Scope, id string, requests int) error {
	return post(ctx, s, "requests/"+string(scope)+"/"+id, requests, batch.LeaseTime)
}

// RequestsElsewhere returns the places that all other processes have taken.
func RequestsElsewhere(ctx context.Context, s Store, scope batch.Scope, id string) (sum int, err error) {
	all, err := read[int](ctx, s, "requests/"+string(scope)+"/")
	delete(all, id)
	for _, requests := range all {
		sum += requests
	}
	return sum, err
}

// TellRead says that, as far as one process knows, all which a collecting agent could
// find at a time has committed.
func TellRead(ctx context.Context, s Store, scope batch.Scope, collector, id string, until time.Time) error {
	return post(ctx, s, "read/"+string(scope)+"/"+collector+"/"+id, until, 3*batch.LeaseTime)
}

// ReadUntil returns the time of which that holds for all the collecting agents, or zero.
func ReadUntil(ctx context.Context, s Store, scope batch.Scope, collectors []string) (time.Time, error) {
	until := time.Now().UTC()
	all, err := read[time.Time](ctx, s, "read/"+string(scope)+"/")
	for _, collector := range collectors {
		var best time.Time
		for key, told := range all {
			if strings.HasPrefix(key, collector+"/") && told.After(best) {
				best = told
			}
		}
		if best.Before(until) {
			until = best
		}
	}
	return until, err
}

// TellGoroutine says whether a goroutine of a run's agents is running. One whose process
// dies is forgotten in a lease's time.
func TellGoroutine(ctx context.Context, s Store, run int64, id string, running bool) error {
	var life time.Duration
	if running {
		life = batch.LeaseTime
	}
	return post(ctx, s, fmt.Sprint("goroutines/", run, "/", id), running, life)
}

// HasGoroutines reports whether any is.
func HasGoroutines(ctx context.Context, s Store, run int64) (bool, error) {
	all, err := read[bool](ctx, s, fmt.Sprint("goroutines/", run, "/"))
	return len(all) > 0, err
}

// maxWaits is the most sources that one collecting agent tells of.
const maxWaits = 1000

// Wait is a source that a collector has found, but cannot take or finish yet.
type Wait struct {
	Source string    `json:"source"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
}

// TellWaits replaces the waits of a collecting agent, for a time.
func TellWaits(ctx context.Context, s Store, scope batch.Scope, collector string, waits []Wait, life time.Duration) error {
	return post(ctx, s, "waits/"+string(scope)+"/"+collector, waits[:min(len(waits), maxWaits)], life)
}

// Waits returns those of a scope, by collecting agent.
func Waits(ctx context.Context, s Store, scope batch.Scope) (map[string][]Wait, error) {
	return read[[]Wait](ctx, s, "waits/"+string(scope)+"/")
}
