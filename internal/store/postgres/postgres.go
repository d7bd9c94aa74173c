// Package postgres is the store of a cluster.
package postgres

import (
	"context"
	"embed"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store/sqlstore"
)

//go:embed migrations
var migrations embed.FS

// Open connects to the database at url, and makes or upgrades the store in it.
func Open(ctx context.Context, url, password string) (*sqlstore.Store, error) {
	db, err := sqldb.OpenPostgres(ctx, url, password, migrations)
	if err != nil {
		return nil, err
	}
	return sqlstore.New(db), nil
}

// Tables holds the store's tables. The one that tells a store from an empty one comes
// last, so that no service takes a part of a restore for the whole.
var Tables = []string{
	"documents", "runs", "versions", "files", "entries", "packs", "pieces", "tags", "changes", "fates", "staged_events", "events", "audits", "trails",
	"usage_pages", "usage_files", "ledger",
}

// formats holds the first that has a table, unless all do.
var formats = map[string]int64{"usage_pages": 2, "usage_files": 2, "packs": 5}

// counters holds the column that PostgreSQL numbers, by table.
var counters = map[string]string{"runs": "id", "entries": "id", "changes": "id", "staged_events": "place", "events": "place"}

// Format returns the version of the store's schema.
func Format(ctx context.Context, s *sqlstore.Store) (format int64, err error) {
	_, err = s.DB().Read(ctx).Get([]any{&format}, `SELECT max(version_id) FROM goose_db_version`)
	return format, err
}

// Backup writes one of [Tables], as COPY writes it.
func Backup(ctx context.Context, s *sqlstore.Store, table string, to io.Writer) error {
	return s.DB().WithPostgres(ctx, "back up "+table, func(c *pgconn.PgConn) error {
		_, err := c.CopyTo(ctx, to, `COPY `+table+` TO STDOUT`)
		return err
	})
}

// Restore replaces the store by a backup of some format, and brings that up to date.
func Restore(ctx context.Context, s *sqlstore.Store, format int64, open func(table string) (io.ReadCloser, error)) error {
	db := s.DB()
	if known, err := Format(ctx, s); err != nil {
		return err
	} else if format > known {
		return fmt.Errorf("the backup has format %d, but this weir knows only up to %d; upgrade weir", format, known)
	}
	if err := db.Exec(ctx, `DROP TABLE IF EXISTS goose_db_version, `+strings.Join(Tables, ", ")); err != nil {
		return err
	}
	if err := db.MigratePostgres(ctx, migrations, format); err != nil {
		return err
	}
	for _, table := range Tables {
		if format < formats[table] {
			continue
		}
		rows, err := open(table)
		if err != nil {
			return err
		}
		err = db.WithPostgres(ctx, "restore "+table, func(c *pgconn.PgConn) error {
			defer rows.Close()
			_, err := c.CopyFrom(ctx, rows, `COPY `+table+` FROM STDIN`)
			return err
		})
		if column := counters[table]; err == nil && column != "" {
			err = db.Exec(ctx, fmt.Sprintf(`SELECT setval(pg_get_serial_sequence('%s', '%s'), max(%[2]s)) FROM %[1]s`, table, column))
		}
		if err == nil && table == "packs" { // whose members have the IDs after that of their row
			err = db.Exec(ctx, `SELECT setval(pg_get_serial_sequence('entries', 'id'), max(id + members - 1)) FROM entries`)
		}
		if err != nil {
			return err
		}
	}
	return db.MigratePostgres(ctx, migrations, math.MaxInt64)
}
