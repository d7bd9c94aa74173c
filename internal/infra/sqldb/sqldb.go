// Package sqldb opens SQLite files and PostgreSQL databases with the settings that make
// a write durable, and runs statements on either. It knows no schema.
package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode"

	"github.com/pressly/goose/v3"

	"github.com/weir/weir/internal/infra/retry"
)

// DB is an open database.
type DB struct {
	reader, writer *sql.DB
	// reads and groups are set for SQLite.
	reads  *statements
	groups *groupWriter
	// standbys is used for PostgreSQL.
	standbys standbyCheck
	// explain adds the database's name to an error, and marks a transient error.
	explain func(error) error
	// lock is the statement of [Tx.Lock]. A database with one writer needs none.
	lock string
	// reserve advances the IDs of the table $1 by $2, and returns the last.
	reserve string
	// size asks for the bytes on disk.
	size string
	// rowsPerInsert is several where that spares round trips, but keeps the number of parameters small.
	rowsPerInsert int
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
	case hasState(err, takenStates): // another process is making the table of versions just now
		return retry.Transient(db.wrap("migrate", err))
	case err != nil:
		return db.wrap("migrate", err)
	case stored > known:
		return fmt.Errorf("the database has format %d, but this weir knows only up to %d; upgrade weir", stored, known)
	case stored < min(known, upTo):
		_, err = provider.UpTo(ctx, min(known, upTo))
	}
	return db.wrap("migrate", err)
}

// Close closes the database.
func (db *DB) Close() error {
	err := db.reader.Close()
	if db.groups != nil {
		err = errors.Join(err, db.groups.close())
	}
	return errors.Join(err, db.writer.Close())
}

// Size returns the bytes that the database takes on disk.
func (db *DB) Size(ctx context.Context) (bytes int64, err error) {
	_, err = db.Read(ctx).Get([]any{&bytes}, db.size)
	return bytes, err
}

// Shrink frees the room of what has been deleted.
func (db *DB) Shrink(ctx context.Context) error {
	if db.groups != nil {
		return db.Exec(ctx, `PRAGMA incremental_vacuum`)
	}
	_, err := db.writer.ExecContext(ctx, `VACUUM`)
	return db.wrap("shrink", err)
}

// Write runs change in one durable transaction. Once begun it is not interrupted,
// so that a stop never leaves its outcome in doubt. change may run on another goroutine.
func (db *DB) Write(ctx context.Context, change func(Tx) error) error {
	return db.write(ctx, change, true)
}

// WriteUnsynced is Write for a change that a cut of power may undo, until the next Write.
func (db *DB) WriteUnsynced(ctx context.Context, change func(Tx) error) error {
	return db.write(ctx, change, false)
}

func (db *DB) write(ctx context.Context, change func(Tx) error, synced bool) error {
	if db.groups != nil {
		return db.groups.write(change, synced)
	}
	return db.writePostgres(ctx, change)
}

// Exec runs one statement in one durable transaction.
func (db *DB) Exec(ctx context.Context, statement string, args ...any) error {
	return db.Write(ctx, func(tx Tx) error { return tx.Exec(statement, args...) })
}

// Read returns a reader of what has been committed.
func (db *DB) Read(ctx context.Context) Reader {
	return Reader{ctx: ctx, db: db, source: db.reader, statements: db.reads}
}

// wrap names the database and what was being done.
func (db *DB) wrap(action string, err error) error {
	if err == nil {
		return nil
	}
	return db.explain(fmt.Errorf("%s: %w", action, err))
}

// wrapStatement is wrap for the error of a statement.
func (db *DB) wrapStatement(statement string, err error) error {
	if err == nil {
		return nil
	}
	return db.wrap(actionOf(statement), err)
}

// actionOf sums up a statement by the table that it changes, or else the first that it reads, or else its first word.
func actionOf(statement string) string {
	words := strings.FieldsFunc(statement, func(r rune) bool { return unicode.IsSpace(r) || r == ')' || r == ',' })
	action := ""
	for i := len(words) - 2; i >= 0; i-- {
		switch table := words[i+1]; {
		case strings.HasPrefix(table, "(") || table == "SET": // a subquery, or the end of an upsert
		case words[i] == "INTO", words[i] == "UPDATE", words[i] == "FROM" && i > 0 && words[i-1] == "DELETE":
			action = "write " + table
		case words[i] == "FROM" && !strings.HasPrefix(action, "write "):
			action = "read " + table
		}
	}
	first, _, _ := strings.Cut(statement, " ")
	return cmp.Or(action, strings.ToLower(first))
}
