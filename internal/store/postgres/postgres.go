// Package postgres is the store of a cluster.
package postgres

import (
	"context"
	"embed"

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
