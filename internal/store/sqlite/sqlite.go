// Package sqlite is the store of one machine. Other processes may read it while one writes.
package sqlite

import (
	"context"
	"embed"
	"path/filepath"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store/sqlstore"
)

//go:embed migrations
var migrations embed.FS

// Open opens or creates the store at path. Its large pages lie in folders beside it.
func Open(ctx context.Context, path string) (*sqlstore.Store, error) {
	db, err := sqldb.OpenSQLite(ctx, path, migrations)
	if err != nil {
		return nil, err
	}
	s := sqlstore.New(db)
	s.Folder = filepath.Dir(path)
	return s, nil
}
