//go:build cluster

package connectors

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/infra/crashpoint"
)

const createCalls = "CREATE TABLE calls (seq {serial}, id text, n int)"

func fromCalls(settings string) []string {
	return []string{"query: {connection: it, table: calls, cursor: seq" + settings + "}", "decode: {format: jsonl, type: Row}"}
}

func (d database) collect(settings string, between ...string) {
	d.setUp(d.profile, slices.Concat(fromCalls(settings), between, toFolder)...)
}

func insertCalls(rows []row) string {
	values := make([]string, len(rows))
	for i, r := range rows {
		values[i] = fmt.Sprintf("('%s', %d)", r.ID, r.N)
	}
	return "INSERT INTO calls (id, n) VALUES " + strings.Join(values, ", ")
}

func TestSQLCollector(t *testing.T) {
	t.Parallel()
	for name, open := range databases {
		t.Run(name, func(t *testing.T) {
			testCollector(t, func(s *site) origin {
				d := open(s)
				d.exec(createCalls)
				return origin{
					agents: fromCalls(""), profile: d.profile, secret: s.secret, refusal: d.refusal, hints: true,
					put: func(rows []row) error {
						_, err := d.pool.Exec(insertCalls(rows))
						return err
					},
				}
			})
		})
	}
}

// The transaction outlasts the setting late many times, so only the server's word keeps its gap open.
func TestARowThatCommitsLateIsReadOnce(t *testing.T) {
	inEach(t, databaseServers, func(d database) {
		d.exec(createCalls)
		d.collect(", page: 2, late: 1ms")
		d.exec(insertCalls(d.newRows(1)))
		slow, err := d.pool.Begin()
		d.must(err)
		_, err = slow.Exec(insertCalls(d.newRows(3)))
		d.must(err)
		for _, count := range []string{`"out":6,`, `"out":5,`} {
			d.exec(insertCalls(d.newRows(5)))
			d.says(d.weir("run", ".", "--json"), count)
		}
		d.must(slow.Commit())
		d.says(d.weir("run", ".", "--json"), `"out":3,`)
		d.exec(insertCalls(d.newRows(1)))
		d.weir("run", ".")
		d.checkOut("after the late commit")
	})
}

func TestATableWithManyGapsIsReadToItsEnd(t *testing.T) {
	inEach(t, databases, func(d database) {
		d.exec("CREATE TABLE everything (seq bigint PRIMARY KEY, id text, n int)", "CREATE VIEW calls AS SELECT * FROM everything")
		var values []string
		for _, r := range d.newRows(4500) {
			values = append(values, fmt.Sprintf("(%d, '%s', %d)", 3*r.N-100, r.ID, r.N))
		}
		d.exec("INSERT INTO everything VALUES " + strings.Join(values, ","))
		d.collect(", late: 500ms")
		d.weir("run", ".")
		d.checkOut("after one run")
	})
}

func TestAHintedPageGoesOnThoughItsRowsHaveChanged(t *testing.T) {
	t.Parallel()
	d := openSQLite(newSite(t))
	d.exec(createCalls, insertCalls(d.newRows(4)))
	d.write("hint.weir", "func consume(r Row) {\n route(r)\n hintEndBatch()\n}")
	d.collect("", "script: hint.weir")
	d.exits(-1, d.start(crashpoint.Committed, "run", "."))
	d.exec("DELETE FROM calls WHERE seq = 1", "ALTER TABLE calls ADD more text DEFAULT 'longer'")
	d.weir("run", ".")
	d.checkOut("after the change")
}

func TestACursorThatCannotBeTrustedIsRefused(t *testing.T) {
	t.Parallel()
	d := openSQLite(newSite(t))
	d.collect(", page: 1")
	for table, cause := range map[string]string{
		"SELECT 1 AS seq UNION ALL SELECT 1": "two rows have the seq 1",
		"SELECT '2026-03-01' AS seq":         "must hold whole numbers",
		"SELECT 1 AS sec":                    `no column "seq"; did you mean "sec"?`,
	} {
		d.exec("DROP TABLE IF EXISTS calls", "CREATE TABLE calls AS "+table)
		d.says(d.exits(1, d.start("", "run", ".")), cause)
	}
}

func TestNumbersThatAreUsedAgainKeepTheAuditOpen(t *testing.T) {
	inEach(t, databases, func(d database) {
		d.exec(createCalls, insertCalls(d.newRows(3)))
		d.collect(", late: 1ms")
		d.weir("run", ".")
		d.exec("DROP TABLE calls", createCalls, insertCalls(d.newRows(2)))
		d.weir("run", ".")
		d.says(d.exits(1, d.start("", "audit")), "up to the seq 3, but its highest is now lower")
		d.weir("dismiss", "calls", "--reason", "seen")
		d.weir("run", ".")
		d.weir("audit")

		d.exec(insertCalls(d.newRows(2)))
		d.says(d.weir("run", ".", "--json"), `"out":1,`)
		d.weir("run", ".")
		d.says(d.exits(1, d.start("", "audit")), "up to the seq 3, but that row now has another id")
		d.exec("UPDATE calls SET seq = seq + 10 WHERE seq <= 3")
		d.weir("dismiss", "calls", "--reason", "renumbered")
		d.weir("run", ".")
		d.checkOut("with higher numbers")
		d.checkAudit()
	})
}

func TestRowsWithNoNumberKeepTheAuditOpen(t *testing.T) {
	inEach(t, databases, func(d database) {
		d.exec("CREATE TABLE calls (seq bigint, id text, n int)", insertCalls(d.newRows(2)), "UPDATE calls SET seq = 1 WHERE n = 1")
		d.collect("")
		d.weir("run", ".")
		d.says(d.exits(1, d.start("", "audit")), "calls has rows whose seq is NULL: 1")
		d.exec("UPDATE calls SET seq = n")
		d.weir("run", ".")
		d.checkOut("once all have numbers")
		d.checkAudit()
	})
}

func TestRowsAreNotReadAgainUnderAnotherName(t *testing.T) {
	inEach(t, databases, func(d database) {
		d.exec(createCalls, insertCalls(d.newRows(2)))
		d.exec("CREATE VIEW every_call AS SELECT * FROM calls", "CREATE VIEW later AS SELECT * FROM calls WHERE seq > 2")
		readFrom := func(source string) {
			d.collect("")
			d.amend("table: calls, cursor: seq", source)
		}
		d.collect("")
		d.weir("run", ".")
		d.exec(insertCalls(d.newRows(1)))
		for _, source := range []string{"table: every_call, cursor: seq", "table: calls, cursor: n"} {
			readFrom(source)
			d.says(d.exits(1, d.start("", "run", ".")), "have been read from calls, up to the seq 2")
		}
		readFrom("table: later, cursor: seq")
		d.weir("run", ".")
		d.checkOut("through a view of the later rows")
		readFrom("table: calls, cursor: seq")
		d.says(d.exits(1, d.start("", "run", ".")), "have been read from later, up to the seq 3")
	})
}

func TestALookupTableComesFromEachDatabase(t *testing.T) {
	inEach(t, databases, func(d database) {
		d.exec("CREATE TABLE rates (id text, n int, until date)", "INSERT INTO rates VALUES ('r0001', 1, '2026-03-31')")
		d.write("in/a", `{"id":"r0001","n":0,"at":"2026-03-31T23:00:00Z"}`+"\n")
		d.write("rate.weir", "func consume(r Row) {\n rate, found := rates.lookup(r.id, r.at)\n if found && rate.n == 1 {\n route(r)\n }\n}")
		d.forward(append([]string{"script: rate.weir"}, toFolder...)...)
		d.declare(`{id: string, n: int, at: time}
tables:
  rates: {connection: it, query: "SELECT * FROM rates;", keys: [id], valid_to: until, columns: {id: string, n: int, until: time}}`)
		d.says(d.weir("run", ".", "--json"), `"out":1,`)
	})
}
