//go:build cluster

package connectors

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/internal/infra/crashpoint"
)

func (d database) forward(agents ...string) {
	d.setUp(d.profile, append([]string{"disk: in", "decode: {format: jsonl, type: Row}"}, agents...)...)
}

// The table has no key, so a row that is sent twice shows twice.
func TestSQLForwarder(t *testing.T) {
	t.Parallel()
	for name, open := range databases {
		t.Run(name, func(t *testing.T) {
			testForwarder(t, func(s *site) destination {
				d := open(s)
				d.exec(`CREATE TABLE "Order" (id text, "a ""number""" int)`)
				return destination{
					agents:  []string{`sql: {connection: it, table: Order, columns: {n: 'a "number"'}}`},
					profile: d.profile, secret: s.secret, refusal: d.refusal,
					visible: func() (rows []row) {
						for _, cells := range d.ask(`SELECT * FROM "Order"`) {
							var r row
							_, err := fmt.Sscanf(cells, "%5s,%d", &r.ID, &r.N)
							s.must(err)
							rows = append(rows, r)
						}
						return rows
					},
				}
			})
		})
	}
}

func TestRefusedRowsBlockNoOtherAndAreReplayed(t *testing.T) {
	inEach(t, databases, func(d database) {
		d.exec("CREATE TABLE calls (id varchar(20) PRIMARY KEY, n int CHECK (n <> 7))", "INSERT INTO calls VALUES ('r4500', 0)")
		d.forward("sql: {connection: it, table: calls}")
		d.write("in/a", asLines(d.newRows(5000)))
		d.exits(-1, d.start(crashpoint.Visible, "run", "."))
		// The second sending must refuse the same, though the database would now take this one.
		d.exec("DELETE FROM calls WHERE id = 'r4500'")
		d.weir("run", ".")
		d.expect("SELECT count(*) FROM calls", "4998")
		if listed := d.weir("ecs", "list", "--code", "REFUSED", "--json"); strings.Count(listed, `"agent":"sql"`) != 2 {
			d.Fatalf("expected two entries: %s", listed)
		}
		d.says(d.weir("ecs", "replay", "--code", "REFUSED", "--json"), `"in":2,`, `"out":1,`, `"errors":1`)
		d.expect("SELECT count(*) FROM calls", "4999")
		d.weir("audit")
	})
}

func TestThousandsOfRefusalsOutlastACrash(t *testing.T) {
	inEach(t, databases, func(d database) {
		d.exec("CREATE TABLE calls (id text, n int)")
		d.forward("sql: {connection: it, table: calls}")
		d.declare("{id: string, n: string}")
		// A numeric column would drop the zero.
		d.write("in/a", strings.Repeat(`{"id":"a","n":"01"}`+"\n", 4500)+`{"id":"b","n":"1"}`+"\n")
		d.exits(-1, d.start(crashpoint.Visible, "run", "."))
		d.weir("run", ".")
		d.expect("SELECT id FROM calls", "b")
		if listed := strings.Count(d.weir("ecs", "list", "--code", "REFUSED", "--json"), `"agent":"sql"`); listed != 4500 {
			d.Fatalf("ECS has %d entries", listed)
		}
		d.weir("audit")
	})
}

func TestAddAndReplaceAreExactAndCommitTogether(t *testing.T) {
	inEach(t, databases, func(d database) {
		d.exec("CREATE TABLE totals (id varchar(20) PRIMARY KEY, n bigint, cost {money})")
		d.setUp(d.profile, "disk: in", "{decode: {format: jsonl, type: Row}, routes: [totals, latest]}",
			"{name: totals, sql: {connection: it, table: totals, mode: add, key: [id]}}",
			"{name: latest, sql: {connection: it, table: latest, mode: replace, key: [id]}}")
		d.declare(`{id: string, n: "int?", cost: decimal}`)
		d.write("in/a", `{"id":"a","n":9007199254740993,"cost":12345678901234567.0001}
{"id":"b","cost":0.1001}
{"id":"a","n":2,"cost":0.0002}
`)
		d.says(d.exits(1, d.start("", "run", ".")), "the table latest: it does not exist")
		d.exec("CREATE TABLE latest (id varchar(20) PRIMARY KEY, n bigint, costs {money})")
		d.says(d.exits(1, d.start("", "run", ".")), `the table latest: it has no column "cost"; did you mean "costs"?`)
		// This fails only within the transaction, after the totals have been written.
		d.exec("DROP TABLE latest", "CREATE VIEW latest AS SELECT max(id) AS id, max(n) AS n, max(cost) AS cost FROM totals")
		d.says(d.exits(1, d.start("", "run", ".")), "the table latest")
		d.expect("SELECT count(*) FROM totals", "0")

		d.exec("DROP VIEW latest", "CREATE TABLE latest (id varchar(20) PRIMARY KEY, n bigint, cost {money})")
		d.weir("run", ".")
		d.expect("SELECT * FROM latest WHERE id = 'a'", "a,2,0.0002")
		d.write("in/b", `{"id":"b","n":5,"cost":0.2002}`+"\n"+`{"id":"a","n":0,"cost":1.0001}`+"\n")
		d.weir("run", ".")
		d.expect("SELECT * FROM totals ORDER BY id", "a,9007199254740995,12345678901234568.0004", "b,5,0.3003")
		d.expect("SELECT * FROM latest ORDER BY id", "a,0,1.0001", "b,5,0.2002")

		// The markers of one data folder hold back nothing of another.
		d.write("more/b", `{"id":"b","n":5,"cost":0.2002}`+"\n")
		d.amend("disk: in", "disk: more")
		d.weir("run", ".", "--data", "other")
		d.expect("SELECT * FROM totals WHERE id = 'b'", "b,10,0.5005")
	})
}

func TestValuesComeBackFromADatabaseAsTheyWentIn(t *testing.T) {
	inEach(t, databases, func(d database) {
		const line = `{"id":"é \"'\\\n","cost":12345678901234567.8901,"at":"2026-03-29T01:30:00.123456Z","paid":true,"peer":"::1"}` + "\n"
		const fields = `{id: string, cost: decimal, at: time, paid: bool, peer: ip, note: "string?"}`
		d.exec("CREATE TABLE calls (seq {serial}, id text, cost {money}, at {time}, paid boolean, peer text, note text)")
		d.write("in/a", line)
		d.forward("sql: {connection: it, table: calls}")
		d.declare(fields)
		d.weir("run", ".")
		d.collect("")
		d.declare(fields)
		d.weir("run", ".", "--data", "other")
		if got, err := scenario.ReadRows(d.path("out")); err != nil || !slices.Equal(got, []string{line}) {
			d.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestValuesThatAServerWouldChangeAreRefused(t *testing.T) {
	inEach(t, databaseServers, func(d database) {
		d.exec("CREATE TABLE calls (id varchar(3), cost decimal(6,2), at timestamp(0))")
		d.forward("sql: {connection: it, table: calls}")
		d.declare("{id: string, cost: decimal, at: time}")
		const line = `{"id":"%s","cost":%s,"at":"2026-03-31T23:59:%sZ"}` + "\n"
		d.write("in/a", fmt.Sprintf(line, "a", "0.125", "59")+fmt.Sprintf(line, "b", "1", "59.5")+fmt.Sprintf(line, "long", "1", "59")+
			fmt.Sprintf(line, "d", "10000", "59")+fmt.Sprintf(line, "\xa5", "1", "59")+fmt.Sprintf(line, "f", "0.1200", "59"))
		d.says(d.weir("run", ".", "--json"), `"out":1,`, `"errors":5`)
		d.says(d.weir("ecs", "list", "--json"), "would round 0.125", "would round 2026-03-31T23:59:59.5Z")
		d.expect("SELECT id, cost FROM calls", "f,0.12")
	})
}

func TestMariaDBTablesThatWouldMisleadAreRefused(t *testing.T) {
	t.Parallel()
	d := openMariaDB(newSite(t))
	d.forward("sql: {connection: it, table: totals, mode: add, key: [id]}")
	d.write("in/a", asLines(d.newRows(1)))
	for table, cause := range map[string]string{
		"(id varchar(9) PRIMARY KEY, n int) ENGINE=MyISAM": "has no transactions",
		"(id varchar(9), n int)":                           "no unique index on just the key, id",
		"(id varchar(9) PRIMARY KEY, n int UNIQUE)":        "could update the wrong row",
		"(id varchar(9) PRIMARY KEY, n double)":            "which is not exact",
	} {
		d.exec("CREATE OR REPLACE TABLE totals " + table)
		d.says(d.exits(1, d.start("", "run", ".")), cause)
	}
}

func TestADeadlockIsRetried(t *testing.T) {
	t.Parallel()
	d := openMariaDB(newSite(t))
	d.exec("CREATE TABLE totals (id varchar(9) PRIMARY KEY, n int)", "INSERT INTO totals VALUES ('r0001', 0), ('r0002', 0)")
	d.forward("sql: {connection: it, table: totals, mode: add, key: [id]}")
	d.write("in/a", asLines(d.newRows(2)))
	rival, err := d.pool.Begin()
	d.must(err)
	do := func(statement string) {
		_, err := rival.Exec(statement)
		d.must(err)
	}
	// The server rolls back the smaller transaction.
	do("INSERT INTO totals SELECT seq, 0 FROM seq_1_to_500")
	do("UPDATE totals SET n = n + 10 WHERE id = 'r0002'")
	running := d.start("", "run", ".")
	d.await(func() error {
		time.Sleep(150 * time.Millisecond) // the list is renewed only after a rest
		return unless(len(d.ask(`SELECT trx_id FROM information_schema.innodb_trx JOIN information_schema.processlist ON id = trx_mysql_thread_id
			WHERE trx_state = 'LOCK WAIT' AND db = DATABASE()`)) > 0, "weir does not wait for the lock")
	})
	do("UPDATE totals SET n = n + 10 WHERE id = 'r0001'")
	d.must(rival.Commit())
	d.exits(0, running)
	d.expect("SELECT n FROM totals WHERE id LIKE 'r%' ORDER BY id", "11", "12")
}

func TestOldMarkersArePruned(t *testing.T) {
	t.Parallel()
	d := openSQLite(newSite(t))
	d.exec("CREATE TABLE calls (id text, n int)")
	d.forward("sql: {connection: it, table: calls}")
	for i, days := range []int{2, 89, 400, 0} {
		d.write(fmt.Sprint("in/", i), asLines(d.newRows(1)))
		d.weir("run", ".")
		d.exec(fmt.Sprintf("UPDATE weir_sent SET sent_ms = sent_ms - %d * 86400000", days))
	}
	d.expect("SELECT (max(sent_ms) OVER () - sent_ms) / 86400000 FROM weir_sent ORDER BY txn_id", "489", "400", "0")
}
