package collector

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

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
