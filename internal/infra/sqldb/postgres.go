package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/weir/weir/internal/infra/retry"
)

// statementTimeout is how long a statement of a transaction may take before its connection counts as dead.
const statementTimeout = time.Minute

// setUpTransaction is run in each that writes, since a pooler refuses such settings at the start of a session, and
// does not keep them. A process that freezes in a transaction must not keep the others from its locks.
const setUpTransaction = `SET LOCAL synchronous_commit = on; SET LOCAL idle_in_transaction_session_timeout = '10s'`

// OpenPostgres connects to a database and brings it up to date with migrations. Several
// processes may do so at once. password, if set, replaces that of the URL.
func OpenPostgres(ctx context.Context, url, password string, migrations fs.FS) (*DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The cause would quote the URL, which may hold a password.
		return nil, errors.New("postgres: expected a URL such as postgres://weir@localhost:5432/weir?sslmode=verify-full")
	}
	if password != "" {
		config.Password = password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	// A pooler keeps no prepared statement from one transaction to the next.
	if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	neverPromoted := config.RuntimeParams[standbysOption] == "never_promoted"
	delete(config.RuntimeParams, standbysOption)
	pool := stdlib.OpenDB(*config)
	pool.SetMaxIdleConns(4)
	db := &DB{
		reader: pool, writer: pool, explain: explainPostgres, rowsPerInsert: 16,
		standbys: standbyCheck{waived: neverPromoted},
		lock:     `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`,
		reserve:  `SELECT setval(ids, nextval(ids) + $2 - 1) FROM pg_get_serial_sequence($1, 'id') AS ids`,
		size:     `SELECT pg_database_size(current_database())`,
	}
	if err := db.MigratePostgres(ctx, migrations, math.MaxInt64); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// MigratePostgres applies the migrations up to a version, or all if there is no such.
func (db *DB) MigratePostgres(ctx context.Context, migrations fs.FS, upTo int64) error {
	return db.migrate(ctx, goose.DialectPostgres, migrations, upTo, goose.WithSessionLocker(&migrationLock{pool: db.writer}))
}

func (db *DB) writePostgres(ctx context.Context, change func(Tx) error) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	watchdog := time.AfterFunc(statementTimeout, cancel)
	defer watchdog.Stop()
	if err := db.standbys.run(ctx, db); err != nil {
		return err
	}
	tx, err := db.writer.BeginTx(ctx, nil)
	if err != nil {
		return db.wrap("begin", err)
	}
	writing := Tx{Reader: Reader{ctx: ctx, db: db, source: tx, watchdog: watchdog}}
	if err = writing.Exec(setUpTransaction); err == nil {
		err = change(writing)
	}
	if err != nil {
		_ = tx.Rollback() // a lost connection rolls back too
		if ctx.Err() != nil {
			return db.wrap("write", fmt.Errorf("no answer for %v: %w", statementTimeout, context.DeadlineExceeded))
		}
		return err
	}
	return db.wrap("commit", tx.Commit())
}

// WithPostgres lends work a connection in a durable transaction, for what database/sql cannot do.
// Its error names the action.
func (db *DB) WithPostgres(ctx context.Context, action string, work func(*pgconn.PgConn) error) error {
	connection, err := db.writer.Conn(ctx)
	if err != nil {
		return db.wrap(action, err)
	}
	defer connection.Close()
	return db.wrap(action, connection.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn()
		return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{BeginQuery: "BEGIN; " + setUpTransaction}, func(pgx.Tx) error { return work(conn.PgConn()) })
	}))
}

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

// standbyCheckEvery is how long a check that has passed holds.
const standbyCheckEvery = 2 * time.Second

// standbysOption of the URL is not sent to the server, since a pooler would refuse it.
const standbysOption = "weir.standbys"

// unawaitedStandby names one that no commit waits for. It reads only what any user may see. A
// sender with a database feeds a subscriber, and the named programs take backups.
const unawaitedStandby = `SELECT r.application_name FROM pg_stat_replication r JOIN pg_stat_activity a USING (pid)
	WHERE a.datid IS NULL AND r.application_name !~ '^(pg_basebackup|pg_receivewal|barman_)'
	AND current_setting('synchronous_standby_names') = ''
	AND current_setting('weir.standbys', true) IS DISTINCT FROM 'never_promoted' LIMIT 1`

// standbyCheck holds writes back while a failover could lose them.
type standbyCheck struct {
	waived bool
	passed atomic.Pointer[time.Time]
}

func (c *standbyCheck) run(ctx context.Context, db *DB) error {
	if last := c.passed.Load(); c.waived || last != nil && time.Since(*last) < standbyCheckEvery {
		return nil
	}
	var name string
	found, err := db.Read(ctx).Get([]any{&name}, unawaitedStandby)
	if err != nil {
		return err
	}
	if found {
		return retry.Transient(fmt.Errorf("postgres: commits do not wait for the standby %q, so a failover could lose ECS entries and audits; "+
			"run ALTER SYSTEM SET synchronous_standby_names = '*' and SELECT pg_reload_conf(), "+
			"or add weir.standbys=never_promoted to WEIR_POSTGRES_URL if none ever takes over", name))
	}
	c.passed.Store(new(time.Now()))
	return nil
}
