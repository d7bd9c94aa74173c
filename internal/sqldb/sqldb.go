// Package sqldb opens SQLite files and PostgreSQL databases with the settings that make
// a write durable, and runs statements on either. It knows no schema.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/pressly/goose/v3"
)

// DB is an open database.
type DB struct {
	reader, writer *sql.DB
	reads, writes  *statements
	// explain adds the database's name to an error, and marks an outage.
	explain func(error) error
	// lock is the statement of [Tx.Lock]. A database with one writer needs none.
	lock string
	// size asks for the bytes on disk, and shrink frees those that are not used.
	size, shrink string
	// patience is how long a transaction may take before its connection counts as dead.
	patience time.Duration
	// syncing is set for SQLite, whose one writer either syncs its commits or does not.
	syncing *syncing
}

type syncing struct {
	sync.Mutex
	off bool
}

func (db *DB) migrate(ctx context.Context, dialect goose.Dialect, migrations fs.FS, upTo int64, options ...goose.ProviderOption) error {
	folder, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db.writer, folder, options...)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return db.wrap(err)
	case stored > known:
		return fmt.Errorf("the database has format %d, but this weir knows only up to %d; upgrade weir", stored, known)
	case stored < min(known, upTo):
		_, err = provider.UpTo(ctx, min(known, upTo))
	}
	return db.wrap(err)
}

// Close closes the database.
func (db *DB) Close() error { return errors.Join(db.reader.Close(), db.writer.Close()) }

// Size returns the bytes that the database takes on disk.
func (db *DB) Size(ctx context.Context) (bytes int64, err error) {
	_, err = db.Read(ctx).Get([]any{&bytes}, db.size)
	return bytes, err
}

// Shrink frees the room of what has been deleted.
func (db *DB) Shrink(ctx context.Context) error {
	// SQLite frees a page for each row that is fetched.
	_, err := Collect(Select(Reader{ctx, db, db.writer, nil}, func(*struct{}) []any { return nil }, db.shrink))
	return err
}

// Write runs change in one durable transaction. Once begun it is not interrupted,
// so that a stop never leaves its outcome in doubt.
func (db *DB) Write(ctx context.Context, change func(Tx) error) error {
	return db.write(ctx, false, change)
}

// WriteUnsynced is Write for a change that a cut of power may undo, until the next Write.
func (db *DB) WriteUnsynced(ctx context.Context, change func(Tx) error) error {
	return db.write(ctx, true, change)
}

func (db *DB) write(ctx context.Context, unsynced bool, change func(Tx) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), db.patience)
	defer cancel()
	if s := db.syncing; s != nil {
		s.Lock()
		defer s.Unlock()
		// A connection that is opened anew syncs, which is safe.
		if s.off != unsynced {
			if _, err := db.writer.ExecContext(ctx, map[bool]string{true: `PRAGMA synchronous = NORMAL`, false: `PRAGMA synchronous = FULL`}[unsynced]); err != nil {
				return db.wrap(err)
			}
			s.off = unsynced
		}
	}
	db.writes.catchUp(ctx)
	tx, err := db.writer.BeginTx(ctx, nil)
	if err != nil {
		return db.wrap(err)
	}
	if err := change(Tx{Reader{ctx, db, tx, db.writes}, tx}); err != nil {
		_ = tx.Rollback() // SQLite may have rolled back already
		return err
	}
	return db.wrap(tx.Commit())
}

// Exec runs one statement in one durable transaction.
func (db *DB) Exec(ctx context.Context, statement string, args ...any) error {
	return db.Write(ctx, func(tx Tx) error { return tx.Exec(statement, args...) })
}

// Read returns a reader of what has been committed.
func (db *DB) Read(ctx context.Context) Reader {
	db.reads.catchUp(ctx)
	return Reader{ctx, db, db.reader, db.reads}
}

func (db *DB) wrap(err error) error {
	if err == nil {
		return nil
	}
	return db.explain(err)
}
