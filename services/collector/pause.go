package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// reload is when a table was last read, and why that did not do.
type reload struct {
	at    time.Time
	fault error
}

// retryReload is the longest that a paused workflow waits to read a table again.
const retryReload = 5 * time.Second

// reloadTables returns a transient error, and alerts, while a table that is due cannot be replaced.
// Rating on by the old rows, or by half of the new, would give wrong charges in silence.
func (c *Collection) reloadTables(ctx context.Context) error {
	for _, t := range c.run.Workflow.Tables {
		last := cmp.Or(c.reloads[t.Name()], &reload{at: c.run.Started})
		wait := t.Reload
		c.reloads[t.Name()] = last
		if last.fault != nil {
			wait = min(wait, retryReload)
		}
		if t.Reload > 0 && time.Since(last.at) >= wait {
			last.fault, last.at = c.reloadTable(ctx, t), time.Now()
		}
		if last.fault != nil && ctx.Err() == nil {
			return c.pause(ctx, fmt.Sprintf("the table %s cannot be reloaded: %v", t.Name(), last.fault))
		}
	}
	return nil
}

func (c *Collection) reloadTable(ctx context.Context, t workflow.Table) error {
	content, err := c.Cache.ReadTableAgain(ctx, c.run, t)
	current := c.run.CurrentTables()[t.Name()]
	if err != nil || store.Checksum(content) == current {
		return err
	}
	rows, err := t.Count(content)
	if err != nil {
		return err
	}
	if err := c.run.ReplaceTable(ctx, t.Name(), content); err != nil {
		return err
	}
	return c.run.Announce(ctx, c.Bus, batch.Event{Type: batch.TypeMessage, Level: batch.Info, Agent: "collector", Message: fmt.Sprintf(
		"the table %s now has %d rows, with the checksum %s", t.Name(), rows, c.run.CurrentTables()[t.Name()])})
}

// pause alerts, and returns the transient error that keeps sources from being taken.
func (c *Collection) pause(ctx context.Context, cause string) error {
	// The time makes each pause an alert of its own.
	c.pausedAt = cmp.Or(c.pausedAt, time.Now().UTC())
	message := fmt.Sprintf("collecting has paused, since %s (at %s)", cause, c.pausedAt.Format("2006-01-02T15:04:05.000Z"))
	return errors.Join(retry.Transient(errors.New(message)), c.say(ctx, batch.Event{Type: batch.TypeAlert, Level: batch.Warning, Agent: "collector", Message: message}))
}

// checkRoom returns a transient error, and alerts, while a disk that the run would fill is low.
func (c *Collection) checkRoom(ctx context.Context) error {
	for _, folder := range append(c.run.Workflow.Plan.Folders(), c.Folders...) {
		if isLow(folder, c.MinFreeMB<<20) {
			return c.pause(ctx, fmt.Sprintf("the disk of %s has less than %d MiB free", folder, c.MinFreeMB))
		}
	}
	return nil
}

// isLow asks the nearest folder that exists. Any other fault is for a forwarder to report.
func isLow(folder string, wanted int64) bool {
	var disk unix.Statfs_t
	err := unix.Statfs(folder, &disk)
	if parent := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && parent != folder {
		return isLow(parent, wanted)
	}
	return err == nil && disk.Blocks > 0 && float64(disk.Bavail)*float64(disk.Bsize) < float64(wanted)
}
