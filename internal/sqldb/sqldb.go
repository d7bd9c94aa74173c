// Package sqldb opens SQLite files and PostgreSQL databases with the settings that make
// a write durable, and runs statements on either. It knows no schema.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"strings"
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

// Reader runs queries. Its errors name the database.
type Reader struct {
	ctx        context.Context
	db         *DB
	source     source
	statements *statements
}

// Get scans the query's first row into targets, and reports whether there is one.
func (r Reader) Get(targets []any, query string, args ...any) (bool, error) {
	rows, err := r.query(query, args)
	if err != nil {
		return false, r.db.wrap(err)
	}
	found := rows.Next()
	if found {
		err = rows.Scan(targets...)
	}
	err = errors.Join(err, rows.Err(), rows.Close())
	return found && err == nil, r.db.wrap(err)
}

// Select yields each row of a query, scanned into the targets that it has in a T.
func Select[T any](r Reader, targets func(*T) []any, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := r.query(query, args)
		if err != nil {
			yield(none, r.db.wrap(err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			var row T
			if err := rows.Scan(targets(&row)...); !yield(row, r.db.wrap(err)) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, r.db.wrap(err))
		}
	}
}

// Collect returns all rows, or the first error.
func Collect[T any](rows iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

// Tx is a transaction that writes.
type Tx struct {
	Reader
	tx *sql.Tx
}

// Exec runs a statement.
func (tx Tx) Exec(statement string, args ...any) error {
	_, err := tx.exec(statement, args)
	return tx.db.wrap(err)
}

// Count runs a statement, and returns the number of rows that it changed.
func (tx Tx) Count(statement string, args ...any) (int64, error) {
	result, err := tx.exec(statement, args)
	if err != nil {
		return 0, tx.db.wrap(err)
	}
	return result.RowsAffected()
}

// Lock makes the transaction wait for every other that has locked the same name.
func (tx Tx) Lock(name string) error {
	if tx.db.lock == "" {
		return nil
	}
	return tx.Exec(tx.db.lock, name)
}

// rowsPerInsert spares round trips, but keeps the number of parameters small.
const rowsPerInsert = 16

// InsertNew inserts the rows whose keys are not taken. into is a table and its columns.
func (tx Tx) InsertNew(into string, rows [][]any) error {
	for len(rows) > 0 {
		size := min(len(rows), rowsPerInsert)
		whole := len(rows) / size * size
		if err := tx.insertBy(size, into, rows[:whole]); err != nil {
			return err
		}
		rows = rows[whole:]
	}
	return nil
}

func (tx Tx) insertBy(size int, into string, rows [][]any) error {
	var args Args
	values := make([]string, size)
	for i := range values {
		values[i] = List(&args, rows[i])
	}
	statement := `INSERT INTO ` + into + ` VALUES ` + strings.Join(values, ", ") + ` ON CONFLICT DO NOTHING`
	return ExecEach(tx, statement, slices.Collect(slices.Chunk(rows, size)), func(some [][]any) []any { return slices.Concat(some...) })
}

// ExecEach runs one statement with the arguments of each item.
func ExecEach[T any](tx Tx, statement string, items []T, args func(T) []any) error {
	if len(items) == 0 {
		return nil
	}
	prepared, err := tx.tx.PrepareContext(tx.ctx, statement)
	if err != nil {
		return tx.db.wrap(err)
	}
	defer prepared.Close()
	for _, item := range items {
		if _, err := prepared.ExecContext(tx.ctx, args(item)...); err != nil {
			return tx.db.wrap(err)
		}
	}
	return nil
}

// Args gathers the arguments of a statement that is put together.
type Args []any

// Add returns the placeholder of a new argument.
func (a *Args) Add(value any) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a))
}

// List returns the placeholders of one or more new arguments, in brackets.
func List[T any](a *Args, values []T) string {
	placeholders := make([]string, len(values))
	for i, value := range values {
		placeholders[i] = a.Add(value)
	}
	return "(" + strings.Join(placeholders, ", ") + ")"
}
