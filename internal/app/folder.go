package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/weir/weir/internal/bus/memory"
	"github.com/weir/weir/internal/infra/durable"
	ledgersqlite "github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/store"
	storesqlite "github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/workflow"
)

// DefaultDataDir is the data folder of a command that names none.
const DefaultDataDir = ".weir"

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
	ldg, err := ledgersqlite.Open(ctx, filepath.Join(dir, ledgerFile), time.Now)
	if err != nil {
		return err
	}
	d.ledger, d.keys, d.dir = ldg, ldg, dir
	d.closers = append(d.closers, ldg.Close)
	kept, err := storesqlite.Open(ctx, filepath.Join(dir, storeFile))
	if err != nil {
		return err
	}
	d.store = kept
	d.closers = append(d.closers, kept.Close)
	return nil
}

// RequireData refuses a data folder in which nothing has run.
func RequireData(dir string) error {
	_, err := os.Stat(filepath.Join(dir, storeFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("nothing has run with the data folder %s; name the one that weir run used with --data", dir)
	}
	return err
}

// FindData returns the data folder that the workflow in dir has had, or "" if that is the
// usual one or there is none. Its name and flows help to choose, and may be empty.
func FindData(ctx context.Context, dir, name string, flows []owner.Flow) (string, error) {
	dir, err := filepath.Abs(workflow.FolderOf(dir))
	if err != nil {
		return "", err
	}
	found, err := listedData(ctx, dir, flows)
	if found == "" && err != nil {
		return "", err
	}
	if found == "" {
		found = searchData(ctx, dir, name)
	}
	// In another workflow's folder, a new data folder would hide that one's from the commands that follow.
	if here, _ := os.Getwd(); found == "" && !owner.SamePlace(here, dir) && LacksOwnData(ctx) {
		return FindData(ctx, ".", "", nil)
	}
	if usual, _ := filepath.Abs(DefaultDataDir); found == "" || owner.SamePlace(found, usual) {
		return "", nil
	}
	return found, nil
}

// LacksOwnData reports whether the working folder is a workflow's, and nothing has run with the data folder there.
func LacksOwnData(ctx context.Context) bool {
	// A refused run leaves a data folder with no runs.
	return !isGone(workflow.FileName) && (RequireData(DefaultDataDir) != nil || len(latestRuns(ctx, DefaultDataDir)) == 0)
}

// listedData returns the data folder of the likeliest owner that a file lists, or "".
func listedData(ctx context.Context, dir string, flows []owner.Flow) (string, error) {
	own, err := owner.Read(dir)
	if err != nil {
		return "", err
	}
	listed, err := owner.Nearby(dir, flows)
	hasMoved := func(o owner.Owner) bool {
		return isGone(o.Dir) && slices.ContainsFunc(own, func(other owner.Owner) bool { return other.Dir == o.Dir })
	}
	listed = slices.DeleteFunc(listed, func(o owner.Owner) bool {
		return o.Data == "" || !owner.SamePlace(o.Dir, dir) && !hasMoved(o) || !holdsLedger(ctx, o)
	})
	for _, likely := range []func(owner.Owner) bool{
		func(o owner.Owner) bool { return slices.ContainsFunc(flows, o.Has) },
		func(o owner.Owner) bool { return slices.ContainsFunc(flows, o.DeliversAs) },
		// One that was named for other output may have been a test.
		func(o owner.Owner) bool { return !o.Named },
		func(o owner.Owner) bool { return len(listed) == 1 && (flows == nil || hasMoved(o)) },
	} {
		if i := slices.IndexFunc(listed, likely); i >= 0 {
			return listed[i].Data, nil
		}
	}
	return "", err
}

// searchData looks for a data folder that has run the workflow, where a shell is likely to have been.
func searchData(ctx context.Context, dir, name string) string {
	here, _ := os.Getwd()       // or else nothing is found there
	home, _ := os.UserHomeDir() // likewise
	for _, place := range slices.Concat([]string{here}, upFrom(dir), upFrom(here), []string{home}) {
		data := filepath.Join(place, DefaultDataDir)
		if place == "" || RequireData(data) != nil {
			continue
		}
		ranIt := func(r store.Run) bool {
			movedTogether := r.Scope.Workflow() == name && isGone(r.Dir) && slices.Contains(upFrom(dir), place)
			return owner.SamePlace(r.Dir, dir) || movedTogether
		}
		if slices.ContainsFunc(latestRuns(ctx, data), ranIt) {
			return data
		}
	}
	return ""
}

// latestRuns returns none for a data folder that cannot be read, which is reported if it is used.
func latestRuns(ctx context.Context, data string) []store.Run {
	kept, err := storesqlite.Open(ctx, filepath.Join(data, storeFile))
	if err != nil {
		return nil
	}
	defer kept.Close()
	latest, _ := kept.LatestRuns(ctx)
	return latest
}

// upFrom returns a folder and all above it.
func upFrom(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, upFrom(parent)...)
	}
	return []string{dir}
}

func isGone(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// holdsLedger reports whether an owner's data folder still has its ledger. One that cannot be opened may.
func holdsLedger(ctx context.Context, o owner.Owner) bool {
	if isGone(filepath.Join(o.Data, ledgerFile)) || isGone(filepath.Join(o.Data, storeFile)) {
		return false
	}
	d, err := readFolder(ctx, o.Data)
	if err != nil {
		return true
	}
	defer d.Close()
	identity, err := d.ledger.Identity(ctx)
	return err != nil || identity.ID == o.Ledger
}
