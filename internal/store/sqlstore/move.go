package sqlstore

import (
	"context"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// MoveScope implements [store.Runs].
func (s *Store) MoveScope(ctx context.Context, from, to batch.Scope) error {
	// Within a string of JSON these quotes would be escaped, so no user's text matches.
	was, now := `"scope":"`+string(from)+`"`, `"scope":"`+string(to)+`"`
	const ofScope = ` WHERE workflow = $4 AND context = $5`
	return s.correct(ctx, func(tx sqldb.Tx) error {
		for _, statement := range []string{
			`UPDATE runs SET workflow = $1, run = replace(run, $2, $3)`,
			`UPDATE events SET workflow = $1, event = replace(event, $2, $3)`,
			`UPDATE audits SET workflow = $1, audit = replace(audit, $2, $3)`,
			// The checksum of a replay covers the descriptions of its entries.
			`UPDATE entries SET workflow = $1, entry = CASE WHEN bound_to = '' THEN replace(entry, $2, $3) ELSE entry END`,
		} {
			if err := tx.Exec(statement+ofScope, to.Workflow(), was, now, from.Workflow(), from.Context()); err != nil {
				return err
			}
		}
		if err := tx.Exec(`UPDATE usage_files SET workflow = $1 WHERE workflow = $2 AND context = $3`, to.Workflow(), from.Workflow(), from.Context()); err != nil {
			return err
		}
		const rename = `UPDATE documents SET name = $1 WHERE name = $2 AND NOT EXISTS (SELECT 1 FROM documents WHERE name = $1)`
		if err := tx.Exec(rename, string(store.GapsOf(to)), string(store.GapsOf(from))); err != nil {
			return err
		}
		return tx.Exec(rename, string(store.UnreadOf(to)), string(store.UnreadOf(from)))
	})
}

// MoveVersions implements [store.Workflows].
func (s *Store) MoveVersions(ctx context.Context, from, to string) error {
	const versionsOf = `SELECT version FROM versions WHERE workflow = $1 ORDER BY number`
	return s.writeAlone(ctx, "versions", func(tx sqldb.Tx) error {
		old, err := sqldb.Collect(sqldb.Select(tx.Reader, sqldb.AsJSON[store.Version], versionsOf, from))
		if err != nil || len(old) == 0 {
			return err
		}
		later, err := sqldb.Collect(sqldb.Select(tx.Reader, sqldb.AsJSON[store.Version], versionsOf, to))
		if err != nil {
			return err
		}
		for i := range later {
			later[i].Number += old[len(old)-1].Number
		}
		var rows [][]any
		for _, version := range append(old, later...) {
			version.Workflow = to
			rows = append(rows, []any{to, version.Number, version.Deployed.UnixMicro(), sqldb.JSON{Of: version}})
		}
		if err := tx.Exec(`DELETE FROM versions WHERE workflow IN ($1, $2)`, from, to); err != nil {
			return err
		}
		return tx.InsertNew(`versions`, rows)
	})
}
