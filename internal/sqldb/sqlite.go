package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/weir/weir/internal/outage"
)

// OpenSQLite opens or creates a file, with one writer and any number of readers, and
// brings it up to date with migrations.
func OpenSQLite(ctx context.Context, path string, migrations fs.FS) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	settings := url.Values{
		"_pragma": {"busy_timeout(10000)", "page_size(16384)", "journal_mode(WAL)", "synchronous(FULL)"},
		"_txlock": {"immediate"},
	}
	name := (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String()
	db := &DB{patience: time.Hour, explain: func(err error) error { return markSQLite(fmt.Errorf("%s: %w", path, err)) }}
	if db.writer, err = sql.Open("sqlite", name); err != nil {
		return nil, err
	}
	db.writer.SetMaxOpenConns(1)
	if db.reader, err = sql.Open("sqlite", name); err != nil {
		return nil, errors.Join(err, db.writer.Close())
	}
	db.reader.SetMaxIdleConns(8)
	if err := db.migrate(ctx, goose.DialectSQLite3, migrations); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func markSQLite(err error) error {
	if fault, isFault := errors.AsType[*sqlite.Error](err); isFault {
		switch fault.Code() & 0xff { // the rest of the code is detail
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY:
			return outage.Mark(err)
		}
	}
	return err
}
