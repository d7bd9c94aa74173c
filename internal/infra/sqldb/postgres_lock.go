package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/pressly/goose/v3/lock"

	"github.com/weir/weir/internal/infra/retry"
)

// migrationLock is goose's advisory lock, held by a transaction of its own. A pooler such as
// PgBouncer would leave a session's lock on a connection that it then lends to others.
type migrationLock struct {
	pool   *sql.DB
	holder *sql.Tx
}

var errMigrating = errors.New("another process is changing the schema")

// SessionLock takes no connection of the pooler while it waits, since the holder needs two.
func (l *migrationLock) SessionLock(ctx context.Context, _ *sql.Conn) error {
	err := retry.Every(ctx, 250*time.Millisecond, func() error { return l.try(ctx) })
	if errors.Is(err, errMigrating) {
		return context.Cause(ctx)
	}
	return err
}

func (l *migrationLock) try(ctx context.Context) (err error) {
	if l.holder, err = l.pool.BeginTx(ctx, nil); err != nil {
		return err
	}
	const statement = `SELECT pg_try_advisory_xact_lock($1) FROM set_config('idle_in_transaction_session_timeout', '0', true)`
	var taken bool
	err = l.holder.QueryRowContext(ctx, statement, lock.DefaultLockID).Scan(&taken)
	if taken {
		return err
	}
	_ = l.holder.Rollback() // a lost connection rolls back too
	return cmp.Or(err, retry.Transient(errMigrating))
}

func (l *migrationLock) SessionUnlock(context.Context, *sql.Conn) error { return l.holder.Rollback() }
