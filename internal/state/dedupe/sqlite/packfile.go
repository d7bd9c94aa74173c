package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/internal/infra/sqldb"
)

// Folder lies beside the ledger, and has a file with the packs of each large batch. SQLite would write them twice.
const Folder = "keys"

// location is where a pack lies that is not in its row.
type location struct {
	file  string
	start int64
}

// packFile takes the packs of one holding while its attempt goes on.
type packFile struct {
	// stem starts its path.
	stem string

	mu     sync.Mutex
	file   *durable.File // nil until the first pack
	size   int64
	closed bool
	// unsynced is why it has not been made durable.
	unsynced error
}

var errFileClosed = errors.New("the attempt has ended")

func (f *packFile) append(keys []byte) (location, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return location{}, errFileClosed
	}
	if f.file == nil {
		if err := f.create(); err != nil {
			return location{}, err
		}
	}
	at := location{filepath.Base(f.file.Path()), f.size}
	written, err := f.file.Write(keys)
	f.size += int64(written)
	return at, err
}

func (f *packFile) create() (err error) {
	if err := durable.MakeDir(filepath.Dir(f.stem)); err != nil {
		return err
	}
	f.file, err = durable.Create(f.stem + rand.Text())
	return err
}

// finish makes the file durable. It gives the same answer each time, since a second sync could hide what the first has lost.
func (f *packFile) finish() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil && !f.closed {
		f.unsynced = f.file.Finish()
	}
	f.closed = true
	if f.file == nil || f.unsynced != nil {
		return f.unsynced
	}
	_, err := os.Stat(f.file.Path())
	return err
}

// discard leaves a finished file to the next sweep, since a commit that has failed may still have reached the disk.
func (f *packFile) discard() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil && !f.closed {
		f.file.Abandon()
		_ = os.Remove(f.file.Path()) // or the next sweep does
	}
	f.closed = true
}

func (k *Keys) pathOf(file string) string { return filepath.Join(filepath.Dir(k.path), Folder, file) }

// fileStem differs from ledger to ledger, so that none sweeps away the files of another.
func (k *Keys) fileStem(r sqldb.Reader) (string, error) {
	id, err := ledgerID(r)
	return k.pathOf(fmt.Sprintf("%016x-", xxh3.HashString(id))), err
}

func (k *Keys) readAt(at location, size int64) ([]byte, error) {
	file, err := os.Open(k.pathOf(at.file))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	keys := make([]byte, min(size, maxPackSize))
	_, err = file.ReadAt(keys, at.start)
	return keys, err
}

// Sweep removes the files that earlier processes have left uncommitted, which do no harm but take room. It is to
// come before each lease, not with New: whoever only reads may do so beside a process that is staging.
func (k *Keys) Sweep(ctx context.Context) {
	k.swept.Do(func() {
		r := k.db.Read(ctx)
		stem, err := k.fileStem(r)
		if err != nil {
			return
		}
		named, err := sqldb.Collect(sqldb.Select(r, sqldb.AsIs[string], `SELECT DISTINCT file FROM key_packs WHERE file != '' ORDER BY file`))
		if err != nil {
			return
		}
		for _, path := range pathsFrom(stem) {
			if _, isNamed := slices.BinarySearch(named, filepath.Base(path)); !isNamed {
				_ = os.Remove(path) // or the next start does
			}
		}
	})
}

// removeEmptied has the files of some purged packs removed after the commit, unless they hold others.
func (k *Keys) removeEmptied(tx sqldb.Tx, purged []*pack) error {
	files := map[string]bool{}
	for _, p := range purged {
		if p.file != "" {
			files[p.file] = true
		}
	}
	for file := range files {
		isNamed, err := tx.Get([]any{new(int)}, `SELECT 1 FROM key_packs WHERE file != '' AND file = ?`, file)
		if err != nil {
			return err
		}
		if !isNamed {
			tx.Then(func() { _ = os.Remove(k.pathOf(file)) }) // or the next sweep does
		}
	}
	return nil
}
