package sqldb

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/infra/retry"
)

// Purge writes the database anew, so that nothing which was changed or deleted is left in its files.
// Other writers wait meanwhile. PostgreSQL does so only for the tables that are named.
func (db *DB) Purge(ctx context.Context, tables ...string) error {
	if db.groups != nil {
		return db.wrap("purge", db.groups.purge(ctx))
	}
	for _, table := range tables {
		// The planner's statistics hold samples of the rows.
		if _, err := db.writer.ExecContext(ctx, `VACUUM (FULL, ANALYZE) `+table); err != nil {
			return db.wrap("purge "+table, err)
		}
	}
	return nil
}

func (w *groupWriter) purge(ctx context.Context) error {
	w.turn.Lock()
	defer w.turn.Unlock()
	lasting := context.WithoutCancel(ctx)
	// The copy that VACUUM makes is as large as the database.
	_, err := w.connection.ExecContext(lasting, `PRAGMA temp_store = FILE; VACUUM`)
	_, resetErr := w.connection.ExecContext(lasting, `PRAGMA temp_store = MEMORY`)
	if err := errors.Join(err, resetErr); err != nil {
		return err
	}
	var isBusy bool
	if err := w.connection.QueryRowContext(lasting, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&isBusy, new(int), new(int)); err != nil {
		return err
	}
	if isBusy {
		return retry.Transient(errors.New("a reader keeps the log from being emptied"))
	}
	return nil
}
