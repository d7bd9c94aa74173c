// Package sqlitedb opens the SQLite files of a data folder with the settings that
// make a write durable. It knows no schema.
package sqlitedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"path/filepath"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // registers the driver
)

// DB has one writer and any number of readers.
type DB struct {
	path           string
	reader, writer *sql.DB
}

// Open opens or creates the file, and brings it up to date with migrations.
func Open(ctx context.Context, path string, migrations fs.FS) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	settings := url.Values{
		"_pragma": {"busy_timeout(10000)", "page_size(16384)", "journal_mode(WAL)", "synchronous(FULL)"},
		"_txlock": {"immediate"},
	}
	name := (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String()
	db := &DB{path: path}
	if db.writer, err = sql.Open("sqlite", name); err != nil {
		return nil, err
	}
	db.writer.SetMaxOpenConns(1)
	if db.reader, err = sql.Open("sqlite", name); err != nil {
		return nil, errors.Join(err, db.writer.Close())
	}
	db.reader.SetMaxIdleConns(8)
	if err := db.migrate(ctx, migrations); err != nil {
		return nil, errors.Join(db.wrap(err), db.Close())
	}
	return db, nil
}

func (db *DB) migrate(ctx context.Context, migrations fs.FS) error {
	folder, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db.writer, folder)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case stored > known:
		return fmt.Errorf("it has format %d, but this weir knows only up to %d; upgrade weir", stored, known)
	case stored < known:
		_, err = provider.Up(ctx)
	}
	return err
}

// Close closes the file.
func (db *DB) Close() error { return errors.Join(db.reader.Close(), db.writer.Close()) }

// Write runs change in one durable transaction. Once begun it is not interrupted,
// so that a stop never leaves its outcome in doubt.
func (db *DB) Write(ctx context.Context, change func(Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	tx, err := db.writer.BeginTx(ctx, nil)
	if err != nil {
		return db.wrap(err)
	}
	if err := change(Tx{Reader{ctx, db, tx}, tx}); err != nil {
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
func (db *DB) Read(ctx context.Context) Reader { return Reader{ctx, db, db.reader} }

func (db *DB) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", db.path, err)
}

// Reader runs queries. Its errors name the file.
type Reader struct {
	ctx    context.Context
	db     *DB
	source interface {
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
		QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	}
}

// Get scans the query's first row into targets, and reports whether there is one.
func (r Reader) Get(targets []any, query string, args ...any) (bool, error) {
	err := r.source.QueryRowContext(r.ctx, query, args...).Scan(targets...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, r.db.wrap(err)
}

// Select yields each row of a query, scanned into the targets that it has in a T.
func Select[T any](r Reader, targets func(*T) []any, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := r.source.QueryContext(r.ctx, query, args...)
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
	_, err := tx.tx.ExecContext(tx.ctx, statement, args...)
	return tx.db.wrap(err)
}
