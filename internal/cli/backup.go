package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/backup"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/redis"
	ledgersqlite "github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/presence"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/postgres"
	"github.com/weir/weir/internal/store/sqlstore"
)

// redisFile holds the ledger in a cluster's backup. Each of the store's tables has a file of its name.
const redisFile = "redis"

func backupFlags(command *cobra.Command) (data *string, cluster *bool) {
	data, cluster = new(string), command.Flags().Bool("cluster", false, "the Redis and PostgreSQL that the WEIR_* variables name, in place of a data folder")
	dataFlag(command, data)
	command.MarkFlagsMutuallyExclusive("data", "cluster")
	return data, cluster
}

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup DIR", Short: "Copy the ledger and the store into a new folder, while no service runs", Args: oneArgument("the backup's folder"),
	}
	data, cluster := backupFlags(command)
	command.RunE = action(func(ctx context.Context, args []string) error {
		copyTo := func(to *backup.Backup) error { return backUpFolder(ctx, *data, to) }
		if *cluster {
			copyTo = func(to *backup.Backup) error {
				return onIdleCluster(ctx, func(c idleCluster) error { return c.backUp(ctx, to) })
			}
		}
		return a.say(backup.Make(args[0], copyTo), "The backup is in %s.", args[0])
	})
	return command
}

func (a *app) restoreCommand() *cobra.Command {
	command := &cobra.Command{Use: "restore DIR", Short: "Bring back a backup, while no service runs", Args: cobra.MaximumNArgs(1)}
	data, cluster := backupFlags(command)
	replace := command.Flags().Bool("replace", false, "overwrite what a cluster's servers hold")
	emptyLedger := command.Flags().Bool("empty-ledger", false, "with no backup: keep a cluster's store, and go on with a ledger that remembers nothing")
	command.RunE = action(func(ctx context.Context, args []string) error {
		if *emptyLedger != (len(args) == 0) || !*cluster && (*emptyLedger || *replace) {
			return misuse{errors.New("name a backup's folder, or give --empty-ledger; that and --replace go with --cluster")}
		}
		if *emptyLedger {
			return a.say(onIdleCluster(ctx, func(c idleCluster) error { return c.emptyLedger(ctx) }),
				"The ledger is empty. Every source that is still there will be read again, and no earlier duplicate is known.")
		}
		from, err := backup.Open(args[0])
		switch {
		case err != nil:
		case *cluster != (from.Prefix != ""):
			err = errors.New("a cluster's backup is restored with --cluster, and a data folder's without")
		case *cluster:
			err = onIdleCluster(ctx, func(c idleCluster) error { return c.restore(ctx, from, *replace) })
		default:
			err = restoreFolder(ctx, from, *data)
		}
		return a.say(err, "Restored. What was delivered after the backup will be delivered again if its source is still there.")
	})
	return command
}

func backUpFolder(ctx context.Context, dir string, to *backup.Backup) error {
	if err := requireData(dir); err != nil {
		return err
	}
	d, err := openFolder(ctx, dir)
	if err != nil {
		return err
	}
	return errors.Join(
		d.ledger.(*ledgersqlite.Ledger).Backup(ctx, to.Path(ledgerFile)), d.store.(*sqlstore.Store).DB().CopyTo(ctx, to.Path(storeFile)), d.Close())
}

func restoreFolder(ctx context.Context, from *backup.Backup, dir string) error {
	if there, err := os.ReadDir(dir); len(there) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(fmt.Errorf("the data folder %s is not empty; move it away first", dir), err)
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
	live, err := presence.Live(ctx, c.ledger)
	if len(live) > 0 {
		return fmt.Errorf("the %s service is running on %s; stop all services first", live[0].Service, live[0].Name)
	}
	return err
}

func (c idleCluster) backUp(ctx context.Context, to *backup.Backup) (err error) {
	if err := errors.Join(store.CheckLedger(ctx, c.store, c.ledger), c.requirePublished(ctx)); err != nil {
		return err
	}
	to.Prefix = c.prefix
	if to.Format, err = postgres.Format(ctx, c.store); err == nil {
		err = to.Write(redisFile, func(w io.Writer) error { return c.ledger.Backup(ctx, w) })
	}
	for _, table := range postgres.Tables {
		if err == nil {
			err = to.Write(table, func(w io.Writer) error { return postgres.Backup(ctx, c.store, table, w) })
		}
	}
	return errors.Join(err, c.requireIdle(ctx))
}

// requirePublished refuses a batch whose entries may still be on Kafka, which no backup holds.
func (c idleCluster) requirePublished(ctx context.Context) error {
	scopes, err := c.store.Scopes(ctx)
	for _, scope := range scopes {
		batches, readErr := c.ledger.Batches(ctx, scope)
		for _, batch := range batches {
			if batch.State == ledger.Committed {
				return fmt.Errorf("batch %d has committed but is not published; start the services, and stop collectors and processors before the others", batch.Attempt.TxnID)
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
	if store.CheckLedger(ctx, c.store, c.ledger) == nil {
		return errors.New("the ledger is the one that the store belongs to, so nothing is lost")
	}
	lost, err := c.store.LedgerSeen(ctx)
	if err != nil || lost.ID == "" {
		return errors.Join(errors.New("the store has seen no ledger; restore both from a backup"), err)
	}
	return c.ledger.Impersonate(ctx, lost)
}
