package sqlstore

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

const selectRuns = `SELECT id, run, progress, summary FROM runs WHERE `

func runColumns(r *store.Run) []any {
	return []any{&r.ID, sqldb.JSON{Of: r}, sqldb.JSON{Of: &r.Progress}, sqldb.JSON{Of: &r.Summary}}
}

func fenced(keywords ...string) string { return "\n" + plain(strings.Join(keywords, "\n")) + "\n" }

// StartRun implements [store.Runs].
func (s *Store) StartRun(ctx context.Context, run store.Run) (id int64, err error) {
	var firing string
	if run.Schedule != "" {
		firing = fmt.Sprint(run.Schedule, " ", run.Due.Unix(), " ", run.Part)
	}
	err = s.writeAlone(ctx, "posts", func(tx sqldb.Tx) error {
		if err := requireVacant(tx, run, firing); err != nil {
			return err
		}
		var args sqldb.Args
		values := sqldb.List(&args, []any{
			run.Scope.Workflow(), run.Scope.Context(), run.Version, run.Replay != nil || run.Rerate != nil, run.Started.UnixMicro(), fenced(run.Keywords...),
			run.State, run.Served, nullable(run.Post()), nullable(firing), sqldb.JSON{Of: run}, sqldb.JSON{Of: run.Progress}, "{}",
		})
		_, err := tx.Get([]any{&id}, `INSERT INTO runs (workflow, context, version, replay, time, keywords,
			state, active, post, firing, run, progress, summary) VALUES `+values+` RETURNING id`, args...)
		return err
	})
	return id, err
}

func requireVacant(tx sqldb.Tx, run store.Run, firing string) error {
	taken, err := tx.Get([]any{new(int64)}, `SELECT id FROM runs WHERE id != $1 AND (post = $2 OR firing = $3)`, run.ID, run.Post(), firing)
	if taken {
		return store.ErrRival
	}
	return err
}

// RestartRun implements [store.Runs].
func (s *Store) RestartRun(ctx context.Context, next store.Run) error {
	return s.writeAlone(ctx, "posts", func(tx sqldb.Tx) error {
		if err := requireVacant(tx, next, ""); err != nil {
			return err
		}
		return changeRun(tx, next.ID, func(run *store.Run) error {
			if !run.CanRestart() || run.Restarts != next.Restarts-1 {
				return store.ErrRival
			}
			next.Summary = run.Summary
			*run = next
			return nil
		})
	})
}

// UpdateRun implements [store.Runs].
func (s *Store) UpdateRun(ctx context.Context, id int64, restarts int, change func(*store.Progress)) error {
	return s.db.Write(ctx, func(tx sqldb.Tx) error {
		return changeRun(tx, id, func(run *store.Run) error {
			if run.Ended.IsZero() && run.Restarts == restarts {
				change(&run.Progress)
			}
			return nil
		})
	})
}

func changeRun(tx sqldb.Tx, id int64, change func(*store.Run) error) error {
	var run store.Run
	if err := lockRun(tx, id); err != nil {
		return err
	}
	if err := required(tx.Get(runColumns(&run), selectRuns+`id = $1`, id)); err != nil {
		return err
	}
	if err := change(&run); err != nil {
		return err
	}
	return tx.Exec(`UPDATE runs SET state = $1, active = $2, post = $3, run = $4, progress = $5, summary = $6 WHERE id = $7`,
		run.State, run.Served && run.Ended.IsZero(), nullable(run.Post()),
		sqldb.JSON{Of: run}, sqldb.JSON{Of: run.Progress}, sqldb.JSON{Of: run.Summary}, id)
}

func lockRun(tx sqldb.Tx, id int64) error { return tx.Lock(fmt.Sprint("run ", id)) }

// addToRun comes for each batch, so it mostly leaves all but the summary alone.
func addToRun(tx sqldb.Tx, a *batch.Audit) error {
	if a.Cancelled != "" || a.Warned {
		return changeRun(tx, a.Run, func(run *store.Run) error {
			run.Summary.Add(a)
			run.Warned = true
			return nil
		})
	}
	var summary store.Summary
	if err := lockRun(tx, a.Run); err != nil {
		return err
	}
	if err := required(tx.Get(sqldb.AsJSON(&summary), `SELECT summary FROM runs WHERE id = $1`, a.Run)); err != nil {
		return err
	}
	summary.Add(a)
	return tx.Exec(`UPDATE runs SET summary = $1 WHERE id = $2`, sqldb.JSON{Of: summary}, a.Run)
}

// Run implements [store.Runs].
func (s *Store) Run(ctx context.Context, id int64) (run store.Run, err error) {
	err = required(s.db.Read(ctx).Get(runColumns(&run), selectRuns+`id = $1`, id))
	return run, err
}

// ActiveRuns implements [store.Runs].
func (s *Store) ActiveRuns(ctx context.Context) ([]store.Run, error) {
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), runColumns, selectRuns+`active ORDER BY id`))
}

// ListRuns implements [store.Runs].
func (s *Store) ListRuns(ctx context.Context, filter store.RunFilter) iter.Seq2[store.Run, error] {
	c := within(filter.Place, filter.Span, "id")
	oneOf(c, "state", filter.States)
	if filter.Keyword != "" {
		c.terms = append(c.terms, `replace(keywords, `+c.args.Add(fenced(filter.Keyword))+`, '') != keywords`)
	}
	return sqldb.Select(s.db.Read(ctx), runColumns, selectRuns+c.paged("id", filter.Page), c.args...)
}

// LatestRuns implements [store.Runs].
func (s *Store) LatestRuns(ctx context.Context) ([]store.Run, error) {
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), runColumns, selectRuns+`id IN (`+latestRuns+`) ORDER BY id`))
}

const latestRuns = `SELECT max(id) FROM runs WHERE NOT replay GROUP BY workflow, context`

// Scopes implements [store.Runs].
func (s *Store) Scopes(ctx context.Context) ([]batch.Scope, error) {
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), sqldb.AsIs[batch.Scope],
		`SELECT workflow || '@' || context FROM runs GROUP BY workflow, context ORDER BY workflow, context`))
}
