//go:build cluster

package console

import (
	"database/sql"
	"testing"

	_ "modernc.org/sqlite"
)

// multiply copies the example's batch that has an entry 100,000 times, over the last 29 days,
// each with ten entries and an event.
const multiply = `
PRAGMA synchronous = OFF;
PRAGMA cache_size = -400000;
CREATE TEMP TABLE model AS SELECT txn FROM entries WHERE state = 'open';
CREATE TEMP TABLE copies AS WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 100000)
	SELECT txn - 100010 + n AS copy, unixepoch() - 25 * (100000 - n) AS at FROM counter, model;
CREATE TEMP TABLE ten AS SELECT value AS place FROM json_each('[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]');

CREATE TEMP TABLE more AS SELECT audits.*, copy, at FROM copies, audits JOIN model USING (txn);
UPDATE more SET txn = copy, time = at * 1000000, audit = json_set(audit, '$.txn', copy, '$.committed', strftime('%FT%TZ', at, 'unixepoch'),
	'$.balance.total.in', 15, '$.balance.total.errors', 10);
ALTER TABLE more DROP COLUMN copy;
ALTER TABLE more DROP COLUMN at;
INSERT INTO audits SELECT * FROM more;

INSERT INTO entries (txn, attempt, number, state, parts, workflow, context, run, time, kind, agent, tries, code, folder, file, start, entry, word0, word1, word2, word3)
	SELECT copy, attempt, place, state, parts, workflow, context, run, at * 1000000, kind, agent, tries, code, folder, file, start, entry, word0, word1, word2, word3
	FROM (SELECT * FROM entries WHERE state = 'open' LIMIT 1) CROSS JOIN copies CROSS JOIN ten;
INSERT INTO pieces SELECT copy, attempt, place, revision, part, data
	FROM (SELECT pieces.* FROM pieces JOIN entries USING (txn, attempt, number) JOIN model USING (txn) WHERE state = 'open' LIMIT 1) CROSS JOIN copies CROSS JOIN ten;
INSERT INTO events (id, workflow, context, run, time, type, level, event)
	SELECT copy, workflow, context, run, at * 1000000, type, level, event FROM (SELECT * FROM events LIMIT 1) CROSS JOIN copies;`

// BenchmarkPagesOfAFullStore times each page from the click until its last part has loaded.
func BenchmarkPagesOfAFullStore(b *testing.B) {
	s := newSite(b)
	if output, err := s.command(b.Context(), "run", "rate-calls").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	db, err := sql.Open("sqlite", s.path(".weir/store.db"))
	s.must(err)
	_, err = db.ExecContext(b.Context(), multiply)
	s.must(err)
	s.must(db.Close())
	s.start("", "serve", "--listen", "127.0.0.1:0")
	p := s.newTab()
	p.see("main", "Balance", "NO_RATE 1,000,001")

	for _, address := range []string{
		"#/", "#/runs/1", "#/sources?all=true", "#/batches", "#/events", "#/workflows/rate-calls",
		"#/ecs", "#/ecs?code=NO_RATE&after=900000", "#/ecs/500000", "#/ecs?state=all", "#/ecs?where=dst%3D0044", "#/ecs?where=dst%3D0061255509988",
		"#/audit", "#/audit?from=any", "#/audit?by=use_day&from=any", "#/audit?by=source", "#/usage?by=day", "#/balances", "#/users",
	} {
		b.Run(address, func(b *testing.B) {
			for b.Loop() {
				p.visit("#/connections")
				p.visit(address)
			}
		})
	}
}
