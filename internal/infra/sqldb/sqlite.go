package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/weir/weir/internal/infra/retry"
)

// OpenSQLite opens or creates a file, with one writer and any number of readers, and
// brings it up to date with migrations.
func OpenSQLite(ctx context.Context, path string, migrations fs.FS) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	name := func(pragmas ...string) string {
		settings := url.Values{"_pragma": append(pragmas, "busy_timeout(10000)"), "_txlock": {"immediate"}}
		return (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String()
	}
	setUp := `PRAGMA journal_mode = WAL`
	if info, err := os.Stat(path); err != nil || info.Size() == 0 { // on any other file this would be a write
		// Larger pages speed up trails and keys, but slow down small batches.
		setUp = `PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; ` + setUp
	}
	db := &DB{
		rowsPerInsert: 1, explain: func(err error) error { return markSQLite(fmt.Errorf("%s: %w", path, err)) },
		reserve: `UPDATE sqlite_sequence SET seq = seq + $2 WHERE name = $1 RETURNING seq`,
		size:    `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`,
	}
	if db.writer, err = sql.Open("sqlite", name("synchronous(FULL)", "temp_store(MEMORY)")); err != nil {
		return nil, err
	}
	db.writer.SetMaxOpenConns(1)
	if _, err := db.writer.ExecContext(ctx, setUp); err != nil {
		return nil, errors.Join(db.wrap("open", err), db.writer.Close())
	}
	if db.reader, err = sql.Open("sqlite", name()); err != nil {
		return nil, errors.Join(err, db.writer.Close())
	}
	db.reader.SetMaxIdleConns(8)
	db.reads = newStatements(db.reader)
	if err = db.migrate(ctx, goose.DialectSQLite3, migrations, math.MaxInt64); err == nil {
		db.groups, err = newGroupWriter(ctx, db)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// CopyTo writes a SQLite database to a new file.
func (db *DB) CopyTo(ctx context.Context, path string) error {
	_, err := db.reader.ExecContext(ctx, `VACUUM INTO ?`, path)
	return db.wrap("copy to "+path, err)
}

func markSQLite(err error) error {
	if fault, isFault := errors.AsType[*sqlite.Error](err); isFault {
		switch fault.Code() & 0xff { // the rest of the code is detail
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY:
			return retry.Transient(err)
		}
	}
	return err
}

// IsDamage reports whether SQLite has found its file to be malformed.
func IsDamage(err error) bool {
	fault, isFault := errors.AsType[*sqlite.Error](err)
	return isFault && fault.Code()&0xff == sqlite3.SQLITE_CORRUPT
}
