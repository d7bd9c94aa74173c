package sqlstore

import (
	"context"
	"fmt"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/sqldb"
	"github.com/weir/weir/internal/store"
)

const selectRuns = `SELECT id, run, progress, summary FROM runs `

func runColumns(r *store.Run) []any {
	return []any{&r.ID, sqldb.JSON{Of: r}, sqldb.JSON{Of: &r.Progress}, sqldb.JSON{Of: &r.Summary}}
}

// StartRun implements [store.Runs].
func (s *Store) StartRun(ctx context.Context, run store.Run) (id int64, err error) {
	err = s.db.Write(ctx, func(tx sqldb.Tx) error {
		started, err := tx.Get([]any{&id}, `INSERT INTO runs (scope, active, watching, run, progress, summary)
			VALUES ($1, $2, $3, $4, $5, '{}') ON CONFLICT DO NOTHING RETURNING id`,
			run.Scope, run.Served, run.IsWatching(), sqldb.JSON{Of: run}, sqldb.JSON{Of: run.Progress})
		if err == nil && !started {
			return store.ErrWatched
		}
		return err
	})
	return id, err
}

// UpdateRun implements [store.Runs].
func (s *Store) UpdateRun(ctx context.Context, id int64, change func(*store.Progress)) error {
	return s.db.Write(ctx, func(tx sqldb.Tx) error {
		return changeRun(tx, id, func(run *store.Run) {
			if run.Ended.IsZero() {
				change(&run.Progress)
			}
		})
	})
}

func changeRun(tx sqldb.Tx, id int64, change func(*store.Run)) error {
	var run store.Run
	if err := tx.Lock(fmt.Sprint("run ", id)); err != nil {
		return err
	}
	if err := required(tx.Get(runColumns(&run), selectRuns+`WHERE id = $1`, id)); err != nil {
		return err
	}
	change(&run)
	return tx.Exec(`UPDATE runs SET active = $1, watching = $2, progress = $3, summary = $4 WHERE id = $5`,
		run.Served && run.Ended.IsZero(), run.IsWatching(), sqldb.JSON{Of: run.Progress}, sqldb.JSON{Of: run.Summary}, id)
}

// Run implements [store.Runs].
func (s *Store) Run(ctx context.Context, id int64) (run store.Run, err error) {
	err = required(s.db.Read(ctx).Get(runColumns(&run), selectRuns+`WHERE id = $1`, id))
	return run, err
}

// ActiveRuns implements [store.Runs].
func (s *Store) ActiveRuns(ctx context.Context) ([]store.Run, error) {
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), runColumns, selectRuns+`WHERE active ORDER BY id`))
}

// Scopes implements [store.Runs].
func (s *Store) Scopes(ctx context.Context) ([]ledger.Scope, error) {
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), func(scope *ledger.Scope) []any { return []any{scope} },
		`SELECT DISTINCT scope FROM runs ORDER BY scope`))
}
