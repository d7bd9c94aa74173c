// Package retry tells the faults that pass, such as a server that is away or a disk
// that is full, from those that someone must mend in a workflow or a setting.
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

// Do calls try until it returns no outage, or ctx ends. It shows tell each outage.
func Do(ctx context.Context, try func() error, tell func(error)) error {
	for faults := 1; ; faults++ {
		err := try()
		if !IsTransient(err) || ctx.Err() != nil {
			return err
		}
		tell(err)
		if Sleep(ctx, Pause(faults)) != nil {
			return err
		}
	}
}
