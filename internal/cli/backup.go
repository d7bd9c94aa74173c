package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app/backup"
	ledgersqlite "github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/store/sqlstore"
)

func backupFlags(command *cobra.Command) (data *string, cluster *bool) {
	data = new(string)
	cluster = command.Flags().Bool("cluster", false, "the Redis and PostgreSQL that the WEIR_* variables name, in place of a data folder")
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
