package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/weir/weir/internal/bus/memory"
	"github.com/weir/weir/internal/infra/durable"
	ledgersqlite "github.com/weir/weir/internal/ledger/sqlite"
	storesqlite "github.com/weir/weir/internal/store/sqlite"
)

// The files of a data folder.
const (
	lockFile = "lock"
	// aliveFile is locked with lockFile. A reader that tested the latter would turn a worker away.
	aliveFile  = "alive"
	ledgerFile = "ledger.db"
	storeFile  = "store.db"
	stagingDir = "staging"
)

// openFolder takes the lock of a data folder, and opens or makes what is in it.
func openFolder(ctx context.Context, dir string) (*drivers, error) {
	// Opening is brief, and half of it is no use to the next run.
	ctx = context.WithoutCancel(ctx)
	return openDrivers(ctx, func(d *drivers) error {
		if err := durable.MakeDir(dir); err != nil {
			return fmt.Errorf("cannot make the data folder: %w", err)
		}
		lock := flock.New(filepath.Join(dir, lockFile))
		if locked, err := lock.TryLock(); err != nil {
			return fmt.Errorf("cannot lock the data folder: %w", err)
		} else if !locked {
			return fmt.Errorf("another weir is working in the data folder %s; wait for it to end, or stop it with Ctrl-C. "+
				"If it watches or serves, a command that has --server can go through its address", dir)
		}
		d.closers = append(d.closers, lock.Close)
		d.bus = memory.New()
		d.folders = []string{dir}
		alive := flock.New(filepath.Join(dir, aliveFile))
		if err := alive.Lock(); err != nil {
			return fmt.Errorf("cannot lock the data folder: %w", err)
		}
		d.closers = append(d.closers, alive.Close)
		var err error
		if d.data, err = filepath.Abs(dir); err != nil {
			return err
		}
		d.private = filepath.Join(d.data, stagingDir)
		return d.openFiles(ctx, dir)
	})
}

// readFolder opens a data folder for a command that moves no record, and takes no lock.
func readFolder(ctx context.Context, dir string) (*drivers, error) {
	d := new(drivers)
	if err := d.openFiles(ctx, dir); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.unattended = !isAttended(dir)
	return d, nil
}

// isAttended reports whether a process works in a data folder.
func isAttended(dir string) bool {
	alive := flock.New(filepath.Join(dir, aliveFile), flock.SetFlag(os.O_RDONLY))
	defer alive.Close()
	free, err := alive.TryRLock()
	return err == nil && !free
}

func (d *drivers) openFiles(ctx context.Context, dir string) error {
	book, err := ledgersqlite.Open(ctx, filepath.Join(dir, ledgerFile), time.Now)
	if err != nil {
		return err
	}
	d.useLedger(book)
	d.closers = append(d.closers, book.Close)
	kept, err := storesqlite.Open(ctx, filepath.Join(dir, storeFile))
	if err != nil {
		return err
	}
	d.store, d.closers = kept, append(d.closers, kept.Close)
	return nil
}

// requireData refuses a data folder in which nothing has run.
func requireData(dir string) error {
	_, err := os.Stat(filepath.Join(dir, storeFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("nothing has run with the data folder %s; name the one that weir run used with --data", dir)
	}
	return err
}
