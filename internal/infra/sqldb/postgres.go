package sqldb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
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
