package query

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/database"
)

// prepared stands for any prepared transaction, which no longer has the name that it had.
const prepared = "prepared"

// renewWatch makes the watched values final, if they are, and then watches those up to
// highest. It comes before the rows are read, so that a gap is read once more after it is final.
func (r *reader) renewWatch(highest int64) (renewed bool, err error) {
	old := r.note.Watch
	if old != nil && time.Since(old.At) < r.Late {
		r.ripens = old.At.Add(r.Late)
		return false, nil
	}
	writers, err := r.writers()
	if err != nil {
		return false, err
	}
	if old != nil {
		open := slices.ContainsFunc(writers, func(w string) bool { return w == prepared || slices.Contains(old.Writers, w) })
		if r.db.Kind == connect.MySQL {
			open, err = r.hasUncommitted(old.UpTo)
		}
		if open || err != nil {
			return false, err
		}
		r.note.Final = max(r.note.Final, old.UpTo)
	}
	r.note.Watch = &watch{UpTo: highest, At: time.Now().UTC(), Writers: writers}
	return true, nil
}

// writers goes by locks, since PostgreSQL takes one before it gives out a number, and shows them to any user.
func (r *reader) writers() ([]string, error) {
	if r.db.Kind != connect.Postgres {
		return nil, nil
	}
	rows, err := r.db.All(r.ctx, r.pool, `SELECT DISTINCT CASE WHEN pid IS NULL THEN $1 ELSE virtualtransaction END FROM pg_locks
		WHERE mode = 'RowExclusiveLock' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, prepared)
	return slices.Concat(rows...), err
}

// hasUncommitted compares what MySQL shows with and without the rows of open transactions.
func (r *reader) hasUncommitted(upTo int64) (bool, error) {
	ctx, cancel := context.WithTimeout(r.ctx, database.Timeout)
	defer cancel()
	statement := fmt.Sprintf("SELECT COUNT(*), SUM(CRC32(%[1]s)) FROM %[2]s WHERE %[1]s > %[3]d AND %[1]s <= %[4]d",
		r.db.Quote(r.Cursor), r.db.QuoteTable(r.Table), r.note.Final, upTo)
	var seen [2][]string
	for i, level := range []sql.IsolationLevel{sql.LevelReadUncommitted, sql.LevelReadCommitted} {
		tx, err := r.pool.BeginTx(ctx, &sql.TxOptions{Isolation: level, ReadOnly: true})
		if err != nil {
			return false, err
		}
		rows, err := r.db.All(ctx, tx, statement)
		_ = tx.Rollback() // it has only read
		if err != nil {
			return false, err
		}
		seen[i] = rows[0]
	}
	return !slices.Equal(seen[0], seen[1]), nil
}
