package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir/weir/internal/app/backup"
	"github.com/weir/weir/internal/ledger"
	ledgersqlite "github.com/weir/weir/internal/ledger/sqlite"
	keys "github.com/weir/weir/internal/state/dedupe/sqlite"
	"github.com/weir/weir/internal/store/sqlstore"
	"github.com/weir/weir/internal/usage"
)

// BackUpFolder copies the ledger, the store and the usage of a data folder into a new folder.
func BackUpFolder(ctx context.Context, data, to string) error {
	return backup.Make(to, func(to *backup.Backup) error {
		if err := RequireData(data); err != nil {
			return err
		}
		d, err := openFolder(ctx, data)
		if err != nil {
			return err
		}
		return errors.Join(d.backUp(ctx, to), d.Close())
	})
}

// backUp refuses a data folder that has lost files, since its backup may replace the last that has them.
func (d *drivers) backUp(ctx context.Context, to *backup.Backup) error {
	lost, err := d.findLosses(ctx)
	if err := cmp.Or(err, lost.first()); err != nil {
		return fmt.Errorf("the backup would not be whole: %w", err)
	}
	err = errors.Join(d.ledger.(*ledgersqlite.Ledger).Backup(ctx, to.Path(ledgerFile)), d.store.(*sqlstore.Store).DB().CopyTo(ctx, to.Path(storeFile)))
	for _, name := range keptFolders {
		err = errors.Join(err, to.AddFolder(name, filepath.Join(d.dir, name)))
	}
	return err
}

// keptFolders holds those of a data folder that have the files which the ledger and the store name.
var keptFolders = []string{keys.Folder, sqlstore.TrailFolder, sqlstore.UsageFolder, usage.Folder}

// BackUpCluster copies the ledger, the key store and the store of a cluster into a new folder.
func BackUpCluster(ctx context.Context, to string) error {
	return backup.Make(to, func(to *backup.Backup) error {
		return onIdleCluster(ctx, func(c idleCluster) error { return c.backUp(ctx, to) })
	})
}

// RestoreOptions says where a backup goes: into the empty folder Data, or into the cluster.
type RestoreOptions struct {
	Data    string
	Cluster bool
	// Replace overwrites what the cluster's servers hold.
	Replace bool
}

// Restore brings back the backup in dir.
func Restore(ctx context.Context, dir string, to RestoreOptions) error {
	from, err := backup.Open(dir)
	switch {
	case err != nil:
		return err
	case to.Cluster != (from.Prefix != ""):
		return errors.New("a cluster's backup is restored with --cluster, and a data folder's without")
	case to.Cluster:
		return onIdleCluster(ctx, func(c idleCluster) error { return c.restore(ctx, from, to.Replace) })
	}
	return restoreFolder(ctx, from, to.Data)
}

// EmptyLedger lets a cluster whose ledger is lost go on with its store, and a ledger that remembers nothing.
func EmptyLedger(ctx context.Context) error {
	return onIdleCluster(ctx, func(c idleCluster) error { return c.emptyLedger(ctx) })
}

// AcceptLostKeys lets a cluster whose key store has lost keys go on with those that are left.
func AcceptLostKeys(ctx context.Context) error {
	return onIdleCluster(ctx, func(c idleCluster) error { return c.acceptLostKeys(ctx) })
}

func restoreFolder(ctx context.Context, from *backup.Backup, dir string) error {
	if there, err := os.ReadDir(dir); len(there) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(fmt.Errorf("the data folder %s is not empty; move it away first", dir), err)
	}
	for _, name := range keptFolders {
		if err := from.CopyOutFolder(name, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	for _, name := range []string{ledgerFile, storeFile} {
		if err := from.CopyOut(name, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	d, err := openFolder(ctx, dir)
	if err != nil {
		return err
	}
	identity, err := d.ledger.Identity(ctx)
	if err == nil {
		err = d.ledger.SkipTo(ctx, identity.LastTxnID+ledger.RestoreGap)
	}
	return errors.Join(err, d.Close())
}
