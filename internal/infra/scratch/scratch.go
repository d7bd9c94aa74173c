// Package scratch makes temporary folders, and removes those that killed processes have left.
// It knows nothing of what they hold.
package scratch

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	prefix = "weir-scratch-"
	// grace spares a folder that has been made, but not locked yet.
	grace = time.Minute
)

var swept sync.Once

// New makes a folder, which is locked until remove is called or the process ends.
func New() (dir string, remove func(), err error) {
	swept.Do(sweep)
	if dir, err = os.MkdirTemp("", prefix); err != nil {
		return "", nil, err
	}
	lock := lockOf(dir)
	_ = lock.Lock() // where a folder cannot be locked, none is swept
	return dir, func() {
		_ = os.RemoveAll(dir) // or else a later sweep does
		_ = lock.Close()
	}, nil
}

func lockOf(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

// sweep does its best, since what it misses only takes room.
func sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > grace {
			removeIfFree(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}

func removeIfFree(dir string) {
	lock := lockOf(dir)
	defer lock.Close()
	if free, _ := lock.TryLock(); free {
		_ = os.RemoveAll(dir)
	}
}
