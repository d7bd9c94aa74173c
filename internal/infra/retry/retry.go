// Package retry tells transient errors, such as those of a server that is down or a disk that is
// full, from those that someone must fix, and has the loops that try again after the first kind.
package retry

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// The pause after a fault doubles up to a limit, which bounds how late work resumes.
const (
	firstPause = 250 * time.Millisecond
	maxPause   = 5 * time.Second
)

// briefTries is the most calls that [Briefly] makes.
const briefTries = 5

// Transient says that the same call may succeed later.
func Transient(err error) error { return agent.Outage(err) }

var storageFaults = []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EIO, syscall.ESTALE}

// IsTransient reports whether err was marked, or is a fault of the storage under a file.
func IsTransient(err error) bool {
	return errors.Is(err, agent.ErrOutage) || slices.ContainsFunc(storageFaults, func(fault error) bool { return errors.Is(err, fault) })
}

// Pause returns how long to wait after a number of faults in a row.
func Pause(faults int) time.Duration { return min(firstPause<<min(faults-1, 8), maxPause) }

// Sleep waits for d, or returns the cause of ctx's end.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Do calls try until it returns no transient error, or ctx ends. It shows tell each transient error.
func Do(ctx context.Context, try func() error, tell func(error)) error {
	return loop(ctx, try, Pause, func(err error, _ int) bool {
		tell(err)
		return true
	})
}

// Briefly calls try again after an error that is marked as transient, for about four seconds.
// It is for agents, since a run that watches outlasts a longer fault by itself.
func Briefly(ctx context.Context, try func() error) error {
	return loop(ctx, try, Pause, func(err error, faults int) bool {
		return faults < briefTries && errors.Is(err, agent.ErrOutage)
	})
}

// Every calls try at a steady interval until it returns no transient error, or ctx ends.
func Every(ctx context.Context, interval time.Duration, try func() error) error {
	return loop(ctx, try, func(int) time.Duration { return interval }, func(error, int) bool { return true })
}

// loop returns the last error of try. again may give up on a transient one.
func loop(ctx context.Context, try func() error, pause func(faults int) time.Duration, again func(err error, faults int) bool) error {
	for faults := 1; ; faults++ {
		err := try()
		if !IsTransient(err) || ctx.Err() != nil || !again(err, faults) {
			return err
		}
		if Sleep(ctx, pause(faults)) != nil {
			return err
		}
	}
}
