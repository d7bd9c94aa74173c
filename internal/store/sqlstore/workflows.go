package sqlstore

import (
	"context"
	"maps"
	"time"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// KeepFile implements [store.Workflows].
func (s *Store) KeepFile(ctx context.Context, content []byte) (string, error) {
	checksum := store.Checksum(content)
	return checksum, s.db.Exec(ctx, `INSERT INTO files VALUES ($1, $2, $3) ON CONFLICT (checksum) DO UPDATE SET time = $2, content = excluded.content`,
		checksum, time.Now().UnixMicro(), content)
}

// File implements [store.Workflows].
func (s *Store) File(ctx context.Context, checksum string) (content []byte, err error) {
	err = required(s.db.Read(ctx).Get([]any{&content}, `SELECT content FROM files WHERE checksum = $1`, checksum))
	return content, err
}

const latestVersion = `SELECT version FROM versions WHERE workflow = $1 ORDER BY number DESC LIMIT 1`

// KeepVersion implements [store.Workflows].
func (s *Store) KeepVersion(ctx context.Context, version store.Version) (number int, isNew bool, err error) {
	wanted := version.Number
	err = s.writeAlone(ctx, "versions", func(tx sqldb.Tx) error {
		var latest store.Version
		found, err := tx.Get(sqldb.AsJSON(&latest), latestVersion, version.Workflow)
		version.Number = latest.Number
		if err != nil || found && latest.Dir == version.Dir && maps.Equal(latest.Files, version.Files) {
			return err
		}
		if wanted != 0 && wanted != latest.Number+1 {
			return store.ErrRival
		}
		version.Number, isNew = latest.Number+1, true
		return tx.Exec(`INSERT INTO versions VALUES ($1, $2, $3, $4)`, version.Workflow, version.Number, version.Deployed.UnixMicro(), sqldb.JSON{Of: version})
	})
	return version.Number, isNew, err
}

// Version implements [store.Workflows].
func (s *Store) Version(ctx context.Context, workflow string, number int) (version store.Version, err error) {
	query, args := latestVersion, []any{plain(workflow)}
	if number != 0 {
		query = `SELECT version FROM versions WHERE workflow = $1 AND number = $2`
		args = append(args, number)
	}
	err = required(s.db.Read(ctx).Get(sqldb.AsJSON(&version), query, args...))
	return version, err
}

// Versions implements [store.Workflows].
func (s *Store) Versions(ctx context.Context) ([]store.Version, error) {
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), sqldb.AsJSON[store.Version], `SELECT version FROM versions ORDER BY workflow, number`))
}
