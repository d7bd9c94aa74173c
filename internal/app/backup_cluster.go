package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/weir/weir/internal/app/backup"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/redis"
	"github.com/weir/weir/internal/run/status"
	keystore "github.com/weir/weir/internal/state/dedupe/redis"
	"github.com/weir/weir/internal/store/postgres"
	"github.com/weir/weir/internal/store/sqlstore"
)

// These hold the ledger and the key store in a cluster's backup. Each of the store's tables has a file of its name.
const (
	redisFile = "redis"
	keysFile  = "keys"
)

// idleCluster is the ledger, the key store and the store of a cluster on which no service is working.
type idleCluster struct {
	prefix string
	ledger *redis.Ledger
	keys   *keystore.Store
	store  *sqlstore.Store
	// reconnect opens a ledger that has been replaced, and its key store.
	reconnect func() (*redis.Ledger, *keystore.Store, error)
}

func onIdleCluster(ctx context.Context, work func(idleCluster) error) (err error) {
	settings, err := readSettings[clusterSettings]()
	if err != nil {
		return err
	}
	servers, err := settings.servers()
	if err != nil {
		return err
	}
	d := new(drivers)
	defer func() { err = errors.Join(err, d.Close()) }()
	if err := d.connectStore(ctx, settings); err != nil {
		return err
	}
	c := idleCluster{prefix: settings.Prefix, store: d.store.(*sqlstore.Store)}
	c.reconnect = func() (*redis.Ledger, *keystore.Store, error) { return d.connectLedger(ctx, servers) }
	c.ledger, c.keys, err = c.reconnect()
	if err != nil {
		return err
	}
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
	if err := c.ledger.MigrateKeys(ctx, c.keys.Import); err != nil {
		return err
	}
	to.Prefix = c.prefix
	if to.Format, err = postgres.Format(ctx, c.store); err != nil {
		return fmt.Errorf("read the store's format: %w", err)
	}
	if err := to.Write(redisFile, func(w io.Writer) error { return c.ledger.Backup(ctx, w) }); err != nil {
		return fmt.Errorf("back up the ledger: %w", err)
	}
	if err := to.Write(keysFile, func(w io.Writer) error { return c.keys.Backup(ctx, w) }); err != nil {
		return fmt.Errorf("back up the duplicate keys: %w", err)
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
	saved, err := from.Read(redisFile)
	if err != nil {
		return err
	}
	defer saved.Close()
	// The store comes first, since it alone can tell that the backup is too new.
	if err := postgres.Restore(ctx, c.store, from.Format, from.Read); err != nil {
		return err
	}
	if err := c.keys.Empty(ctx); err != nil {
		return fmt.Errorf("empty the key store: %w", err)
	}
	if err := c.ledger.Restore(ctx, saved); err != nil {
		return fmt.Errorf("restore the ledger: %w", err)
	}
	if err := c.restoreKeys(ctx, from); err != nil {
		return fmt.Errorf("restore the duplicate keys: %w", err)
	}
	return nil
}

// restoreKeys follows the restore of the ledger.
func (c idleCluster) restoreKeys(ctx context.Context, from *backup.Backup) error {
	ldg, keys, err := c.reconnect()
	if err != nil {
		return err
	}
	if err := keys.Empty(ctx); err != nil {
		return err
	}
	saved, err := from.Read(keysFile)
	if errors.Is(err, fs.ErrNotExist) { // an older backup has them in its ledger
		return ldg.MigrateKeys(ctx, keys.Import)
	}
	if err != nil {
		return err
	}
	defer saved.Close()
	return keys.Restore(ctx, saved)
}

func (c idleCluster) emptyLedger(ctx context.Context) error {
	if ledger.Check(ctx, c.ledger, c.store) == nil {
		return errors.New("the ledger is the one that the store belongs to, so nothing is lost")
	}
	id, last, err := c.store.LedgerSeen(ctx)
	if err != nil || id == "" {
		return errors.Join(errors.New("the store has seen no ledger; restore both from a backup"), err)
	}
	if err := c.ledger.Impersonate(ctx, ledger.Identity{ID: id, LastTxnID: last}); err != nil {
		return err
	}
	_, keys, err := c.reconnect()
	if err != nil {
		return err
	}
	return keys.Empty(ctx)
}

func (c idleCluster) acceptLostKeys(ctx context.Context) error {
	err := c.keys.Check(ctx)
	if err == nil {
		return errors.New("the key store has all that the ledger knows of, so nothing is lost")
	}
	if !errors.Is(err, keystore.ErrBehind) {
		return err
	}
	return c.keys.AcceptLoss(ctx)
}
