package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir/weir/internal/app/backup"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/redis"
	ledgersqlite "github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store/postgres"
	storesqlite "github.com/weir/weir/internal/store/sqlite"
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
		err = errors.Join(d.ledger.(*ledgersqlite.Ledger).Backup(ctx, to.Path(ledgerFile)), d.store.(*sqlstore.Store).DB().CopyTo(ctx, to.Path(storeFile)))
		for _, name := range usageFolders {
			err = errors.Join(err, to.AddFolder(name, filepath.Join(data, name)))
		}
		return errors.Join(err, d.Close())
	})
}

// usageFolders holds those of a data folder that have the copy of what was delivered.
var usageFolders = []string{storesqlite.PageFolder, usage.Folder}

// BackUpCluster copies the ledger and the store of a cluster into a new folder.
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

func restoreFolder(ctx context.Context, from *backup.Backup, dir string) error {
	if there, err := os.ReadDir(dir); len(there) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(fmt.Errorf("the data folder %s is not empty; move it away first", dir), err)
	}
	for _, name := range usageFolders {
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
	return errors.Join(d.ledger.(*ledgersqlite.Ledger).Restored(ctx), d.Close())
}

// redisFile holds the ledger in a cluster's backup. Each of the store's tables has a file of its name.
const redisFile = "redis"

// idleCluster is the ledger and the store of a cluster on which no service is working.
type idleCluster struct {
	prefix string
	ledger *redis.Ledger
	store  *sqlstore.Store
}

func onIdleCluster(ctx context.Context, work func(idleCluster) error) (err error) {
	settings, err := readSettings[clusterSettings]()
	if err != nil {
		return err
	}
	d := new(drivers)
	defer func() { err = errors.Join(err, d.Close()) }()
	if err := d.connect(ctx, settings, false); err != nil {
		return err
	}
	c := idleCluster{settings.Prefix, d.ledger.(*redis.Ledger), d.store.(*sqlstore.Store)}
	if err := c.requireIdle(ctx); err != nil {
		return err
	}
	return work(c)
}

func (c idleCluster) requireIdle(ctx context.Context) error {
	live, err := status.Live(ctx, c.ledger)
	if len(live) > 0 {
		return fmt.Errorf("the %s service is running on %s; stop all services first", live[0].Service, live[0].Name)
	}
	return err
}

func (c idleCluster) backUp(ctx context.Context, to *backup.Backup) (err error) {
	if err := errors.Join(ledger.Check(ctx, c.ledger, c.store), c.requirePublished(ctx)); err != nil {
		return err
	}
	to.Prefix = c.prefix
	if to.Format, err = postgres.Format(ctx, c.store); err != nil {
		return fmt.Errorf("read the store's format: %w", err)
	}
	if err := to.Write(redisFile, func(w io.Writer) error { return c.ledger.Backup(ctx, w) }); err != nil {
		return fmt.Errorf("back up the ledger: %w", err)
	}
	for _, table := range postgres.Tables {
		if err := to.Write(table, func(w io.Writer) error { return postgres.Backup(ctx, c.store, table, w) }); err != nil {
			return fmt.Errorf("back up the table %s: %w", table, err)
		}
	}
	return c.requireIdle(ctx)
}

// requirePublished refuses a batch whose entries may still be on Kafka, which no backup holds.
func (c idleCluster) requirePublished(ctx context.Context) error {
	scopes, err := c.store.Scopes(ctx)
	for _, scope := range scopes {
		txns, readErr := c.ledger.Txns(ctx, scope)
		for _, txn := range txns {
			if txn.State == ledger.Committed {
				return fmt.Errorf("batch %d has committed but is not published; start the services, and stop collectors and processors before the others", txn.Attempt.TxnID)
			}
		}
		err = errors.Join(err, readErr)
	}
	return err
}

func (c idleCluster) restore(ctx context.Context, from *backup.Backup, replace bool) error {
	scopes, err := c.store.Scopes(ctx)
	identity, identityErr := c.ledger.Identity(ctx)
	switch {
	case err != nil || identityErr != nil:
		return errors.Join(err, identityErr)
	case from.Prefix != c.prefix:
		return fmt.Errorf("the backup was made with WEIR_PREFIX=%s, and needs the same", from.Prefix)
	case !replace && (len(scopes) > 0 || identity.LastTxnID%ledger.TxnIDSpan != 0):
		return errors.New("the servers hold runs already; add --replace to overwrite them")
	}
	keys, err := from.Read(redisFile)
	if err != nil {
		return err
	}
	defer keys.Close()
	// The store comes first, since it alone can tell that the backup is too new.
	if err := postgres.Restore(ctx, c.store, from.Format, from.Read); err != nil {
		return err
	}
	return c.ledger.Restore(ctx, keys)
}

func (c idleCluster) emptyLedger(ctx context.Context) error {
	if ledger.Check(ctx, c.ledger, c.store) == nil {
		return errors.New("the ledger is the one that the store belongs to, so nothing is lost")
	}
	id, last, err := c.store.LedgerSeen(ctx)
	if err != nil || id == "" {
		return errors.Join(errors.New("the store has seen no ledger; restore both from a backup"), err)
	}
	return c.ledger.Impersonate(ctx, ledger.Identity{ID: id, LastTxnID: last})
}
