// Package writers tells whether any process has a file open for writing, and waits for
// writers to finish. It asks the operating system, and knows nothing of what the file holds.
package writers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/weir/weir/internal/infra/retry"
)

const (
	// settle is how long a file must be still, if nothing else shows that its writer has finished.
	settle = 2 * time.Second
	// maxWait is how long one call waits for a writer.
	maxWait      = 5 * time.Second
	pollInterval = 50 * time.Millisecond
)

// ErrUnfinished means that a file was still being written when the wait for it ended.
var ErrUnfinished = errors.New("is still being written; try again once its writer has finished and closed it")

// ReadFile returns a file's content once nobody is writing it, and waits a few seconds for
// that. A file that is known to be closed is read at once, and any other once it has settled.
func ReadFile(ctx context.Context, path string) ([]byte, error) {
	w := newWatch(path)
	for {
		if err := w.await(ctx, false); err != nil {
			return nil, err
		}
		read := w.info
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		finished, err := w.isFinished(false)
		if err != nil {
			return nil, err
		}
		if finished && isUnchanged(read, w.info) {
			return content, nil
		}
		if err := w.pause(ctx); err != nil {
			return nil, err
		}
	}
}

// Await waits as [ReadFile] does, and reads nothing.
func Await(ctx context.Context, path string) error {
	return newWatch(path).await(ctx, false)
}

// AwaitSettled is [Await] for a file whose writer may open it anew for each piece. It waits
// out the settle time even if the file is closed.
func AwaitSettled(ctx context.Context, path string) error {
	return newWatch(path).await(ctx, true)
}

// watch follows the changes of one file, for a limited time.
type watch struct {
	path     string
	deadline time.Time
	info     fs.FileInfo
	// changed is when the file last changed, as far as this watch knows.
	changed time.Time
}

func newWatch(path string) *watch {
	return &watch{path: path, deadline: time.Now().Add(maxWait)}
}

func (w *watch) await(ctx context.Context, mustSettle bool) error {
	for {
		finished, err := w.isFinished(mustSettle)
		if finished || err != nil {
			return err
		}
		if err := w.pause(ctx); err != nil {
			return err
		}
	}
}

func (w *watch) isFinished(mustSettle bool) (bool, error) {
	info, err := os.Stat(w.path)
	if err != nil {
		return false, &fs.PathError{Op: "open", Path: w.path, Err: errors.Unwrap(err)} // as reading it would say
	}
	// The file's own time may come from another machine's clock.
	now := time.Now()
	if w.info == nil && info.ModTime().Before(now) {
		w.changed = info.ModTime()
	} else if w.info == nil || !isUnchanged(w.info, info) {
		w.changed = now
	}
	w.info = info
	if !info.Mode().IsRegular() {
		return true, nil // a pipe ends when its writer does
	}
	open, known := Open(w.path)
	if known && (open || !mustSettle) {
		return !open, nil
	}
	return now.Sub(w.changed) >= settle, nil
}

func (w *watch) pause(ctx context.Context) error {
	if time.Now().After(w.deadline) {
		return fmt.Errorf("%s %w", w.path, ErrUnfinished)
	}
	return retry.Sleep(ctx, pollInterval)
}

func isUnchanged(before, after fs.FileInfo) bool {
	if !after.Mode().IsRegular() {
		return true
	}
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}
