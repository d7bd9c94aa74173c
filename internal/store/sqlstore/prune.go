package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// expiry is one kind of row that is not kept for ever.
type expiry struct {
	before time.Time
	// keys selects the keys of the rows to remove, and how many things each stands for, given the cutoff as $1.
	keys string
	// removals each have a %s for a list of those keys.
	removals []string
	removed  func(keys []int64, things int64)
}

// dropTrails stands for the removal of those of some batches, with their files.
const dropTrails = ""

func expiries(before store.Cutoffs, pruned *store.Pruned) []expiry {
	count := func(total *int64) func([]int64, int64) { return func(_ []int64, things int64) { *total += things } }
	return []expiry{{
		before.Events, `SELECT place, 1 FROM events WHERE time < $1`, []string{`DELETE FROM events WHERE place IN %s`}, count(&pruned.Events),
	}, {
		before.Events, `SELECT place, 1 FROM staged_events WHERE txn IN (SELECT txn FROM audits WHERE time < $1)`,
		[]string{`DELETE FROM staged_events WHERE place IN %s`}, count(&pruned.Events),
	}, {
		// An entry stays while one that came of it is open, since it is that one's history.
		before.ClosedEntries, `WITH RECURSIVE needed (txn) AS (SELECT txn FROM entries WHERE state = 'open'
				UNION SELECT e.txn FROM needed JOIN entries e ON e.state = 'replayed' AND e.replayed_by = needed.txn)
			SELECT id, members FROM entries WHERE state IN ('replayed', 'discarded') AND closed < $1 AND replayed_by NOT IN (SELECT txn FROM needed)
			OR state = 'staged' AND txn IN (SELECT txn FROM audits WHERE time < $1)`,
		[]string{
			`DELETE FROM pieces WHERE (txn, attempt, number) IN (SELECT txn, attempt, number FROM entries WHERE id IN %s)`,
			`DELETE FROM tags WHERE entry IN (SELECT tags.entry FROM entries e JOIN tags ON tags.entry BETWEEN e.id AND e.id + members - 1 WHERE e.id IN %s)`,
			`DELETE FROM changes WHERE entry IN %s`, `DELETE FROM packs WHERE id IN %s`, `DELETE FROM entries WHERE id IN %s`,
		}, count(&pruned.Entries),
	}, {
		before.Trails, `SELECT txn, 1 FROM audits a WHERE time < $1 AND EXISTS (SELECT 1 FROM trails WHERE txn = a.txn)`,
		[]string{dropTrails}, count(&pruned.Trails),
	}, {
		// The newest is what shows that a ledger is behind.
		before.Audits, `SELECT txn, 1 FROM audits a WHERE time < $1 AND txn < (SELECT max(txn) FROM audits)
			AND NOT EXISTS (SELECT 1 FROM entries WHERE txn = a.txn) AND NOT EXISTS (SELECT 1 FROM usage_pages WHERE txn = a.txn)`,
		[]string{`DELETE FROM fates WHERE txn IN %s`, dropTrails, `DELETE FROM audits WHERE txn IN %s`}, count(&pruned.Audits),
	}, {
		before.Runs, `SELECT id, 1 FROM runs r WHERE time < $1 AND state IN ('done', 'done_with_warnings', 'stopped', 'error')
			AND id NOT IN (` + latestRuns + `) AND id NOT IN (SELECT run FROM entries) AND NOT EXISTS (SELECT 1 FROM audits WHERE run = r.id)`,
		[]string{`DELETE FROM runs WHERE id IN %s`}, func(ids []int64, _ int64) { pruned.Runs = append(pruned.Runs, ids...) },
	}}
}

// Prune implements [store.Upkeep].
func (s *Store) Prune(ctx context.Context, before store.Cutoffs, dry bool) (pruned store.Pruned, err error) {
	for _, e := range expiries(before, &pruned) {
		if err := s.expire(ctx, e, dry); err != nil {
			return pruned, err
		}
	}
	err = s.writeAlone(ctx, "versions", func(tx sqldb.Tx) error { return pruneVersions(tx, before, dry, &pruned) })
	if err != nil || dry {
		return pruned, err
	}
	err = s.sweepPages(ctx, trailPages, false)
	return pruned, errors.Join(err, s.db.Shrink(ctx))
}

func (s *Store) expire(ctx context.Context, e expiry, dry bool) error {
	var keys []int64
	var things int64
	remove := func() error {
		e.removed(keys, things)
		if dry || len(keys) == 0 {
			return nil
		}
		return s.correct(ctx, func(tx sqldb.Tx) error { // so that no pack is split meanwhile
			for _, removal := range e.removals {
				if err := s.remove(tx, removal, keys); err != nil {
					return err
				}
			}
			return nil
		})
	}
	type expired struct{ key, things int64 }
	for row, err := range sqldb.Select(s.db.Read(ctx), func(r *expired) []any { return []any{&r.key, &r.things} }, e.keys, e.before.UnixMicro()) {
		keys = append(keys, row.key)
		things += row.things
		if err == nil && things >= entriesPerChange {
			err = remove()
			keys = nil
			things = 0
		}
		if err != nil {
			return err
		}
	}
	return remove()
}

func (s *Store) remove(tx sqldb.Tx, removal string, keys []int64) error {
	if removal != dropTrails {
		return tx.Exec(fmt.Sprintf(removal, numbers(keys)))
	}
	_, err := s.dropPages(tx, trailPages, ` WHERE txn IN `+numbers(keys))
	return err
}

// fileGrace keeps the file of a version or a run that is just being recorded.
const fileGrace = time.Minute

func pruneVersions(tx sqldb.Tx, before store.Cutoffs, dry bool, pruned *store.Pruned) error {
	var args sqldb.Args
	unused := ` FROM versions WHERE time < ` + args.Add(before.Runs.UnixMicro()) + `
		AND number < (SELECT max(number) FROM versions newer WHERE newer.workflow = versions.workflow)
		AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.workflow = versions.workflow AND runs.version = versions.number)
		AND workflow || '@' || number NOT IN ` + sqldb.List(&args, append(before.Pinned, ""))
	_, err := tx.Get([]any{&pruned.Versions}, `SELECT count(*)`+unused, args...)
	if err == nil && !dry {
		err = tx.Exec(`DELETE`+unused, args...)
	}
	if err != nil {
		return err
	}
	return pruneFiles(tx, min(before.Runs.UnixMicro(), time.Now().Add(-fileGrace).UnixMicro()), dry, pruned)
}

func pruneFiles(tx sqldb.Tx, cutoff int64, dry bool, pruned *store.Pruned) error {
	unused, err := sqldb.Collect(sqldb.Select(tx.Reader, sqldb.AsIs[string], `SELECT checksum FROM files WHERE time < $1`, cutoff))
	for _, users := range []string{
		`SELECT version FROM versions UNION ALL SELECT run FROM runs UNION ALL SELECT progress FROM runs`,
		`SELECT audit FROM audits a WHERE EXISTS (SELECT 1 FROM trails WHERE txn = a.txn)`, // whose tables a re-rate needs
	} {
		if err == nil && len(unused) > 0 {
			unused, err = withoutUsed(tx, unused, users)
		}
	}
	for i := 0; err == nil && i < len(unused); i++ {
		pruned.Files++
		if !dry {
			err = tx.Exec(`DELETE FROM files WHERE checksum = $1 AND time < $2`, unused[i], cutoff)
		}
	}
	return err
}

// fileUser is anything that names files by their checksums.
type fileUser struct {
	Files, Tables map[string]string
	Earlier       []fileUser
}

func withoutUsed(tx sqldb.Tx, checksums []string, users string) ([]string, error) {
	used := map[string]bool{}
	for user, err := range sqldb.Select(tx.Reader, sqldb.AsJSON[fileUser], users) {
		if err != nil {
			return nil, err
		}
		for _, u := range append(user.Earlier, user) {
			for _, checksum := range slices.AppendSeq(slices.Collect(maps.Values(u.Files)), maps.Values(u.Tables)) {
				used[checksum] = true
			}
		}
	}
	return slices.DeleteFunc(checksums, func(checksum string) bool { return used[checksum] }), nil
}

// Size implements [store.Upkeep].
func (s *Store) Size(ctx context.Context) (int64, error) {
	size, err := s.db.Size(ctx)
	for _, file := range s.pageFiles(trailPages) {
		size += file.Size()
	}
	return size, err
}
