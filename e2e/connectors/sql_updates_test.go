//go:build cluster

package connectors

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// aggregateInto has the sum and the highest n of each id and day written to the table totals.
func (d database) aggregateInto(settings string) {
	d.forward("aggregate: {key: [id], time: at, window: day, fields: {total: sum(n), peak: max(n)}}",
		"sql: {connection: it, table: totals, key: [id, window_start], "+settings+"}")
	d.declare("{id: string, n: int, at: time}")
}

func openTotals(t *testing.T) database {
	d := openSQLite(newSite(t))
	d.exec("CREATE TABLE totals (id text, window_start text, window_end text, total int, peak int, adjustment boolean, UNIQUE (id, window_start))")
	return d
}

func (d database) feedReading(n int) {
	at := time.Now().UTC().AddDate(0, 0, -3)
	d.write(fmt.Sprint("in/", n), fmt.Sprintf(`{"id":"a","n":%d,"at":%q}`+"\n", n, at.Format(time.RFC3339)))
}

func TestAnAggregatesPeakIsNotAddedUp(t *testing.T) {
	t.Parallel()
	d := openTotals(t)
	for _, settings := range []string{"mode: add", "mode: add, add: [total, peak]"} {
		d.aggregateInto(settings)
		d.says(d.exits(2, d.start("", "check", ".")), "peak of the aggregate is no count or sum", "set add: [total]")
	}
	d.aggregateInto("mode: add, add: [total]")
	for _, n := range []int{5, 7} {
		d.feedReading(n)
		d.weir("run", ".")
	}
	d.expect("SELECT total, peak FROM totals", "12,7")
}

func TestAnAdjustmentDoesNotReplaceItsTotal(t *testing.T) {
	t.Parallel()
	d := openTotals(t)
	d.aggregateInto("mode: replace")
	for _, n := range []int{5, 7} {
		d.feedReading(n)
		d.weir("run", ".")
	}
	d.expect("SELECT total, peak FROM totals", "5,5")
	d.says(d.weir("ecs", "list", "--code", "REFUSED", "--json"), "would overwrite the total")
	d.aggregateInto("mode: add, add: [total]")
	d.weir("ecs", "replay", "--code", "REFUSED")
	d.expect("SELECT total, peak FROM totals", "12,7")
}

func TestKeysThatOnlyMariaDBTakesForEqualAreNotMerged(t *testing.T) {
	t.Parallel()
	d := openMariaDB(newSite(t))
	d.exec("CREATE TABLE totals (id varchar(9) CHARACTER SET latin1 PRIMARY KEY, n int)")
	d.forward("sql: {connection: it, table: totals, mode: add, key: [id]}")
	d.write("in/a", asLines([]row{{"acmé", 1}, {"ACMÉ", 10}, {"acmé", 2}}))
	d.weir("run", ".")
	d.write("in/b", asLines([]row{{"acmé ", 100}, {"acmé", 4}}))
	d.weir("run", ".")
	d.expect("SELECT * FROM totals", "acmé,7")
	if listed := d.weir("ecs", "list", "--json"); strings.Count(listed, `"agent":"sql","code":"REFUSED","message":"the table's collation`) != 2 {
		t.Errorf("expected two entries: %s", listed)
	}
}

// The receiver holds each batch back from the database for as long as the test likes.
func TestABatchThatIsOvertakenOverwritesNothingOfALaterOne(t *testing.T) {
	inEach(t, databases, func(d database) {
		r := newReceiver(d.site)
		d.exec("CREATE TABLE latest (id varchar(9) PRIMARY KEY, n int, note text)", "CREATE TABLE totals (id varchar(9) PRIMARY KEY, n int, note text)")
		d.setUp(d.profile+"\n  gate: "+r.URL, "disk: in", "{decode: {format: jsonl, type: Row}, routes: [latest, totals, gate]}",
			"{name: latest, sql: {connection: it, table: latest, mode: replace, key: [id]}}",
			"{name: totals, sql: {connection: it, table: totals, mode: add, key: [id]}}", "{name: gate, post: gate}")
		d.declare("{id: string, n: int, note: string}")
		const line = `{"id":%q,"n":%d,"note":%q}` + "\n"
		d.write("in/a", fmt.Sprintf(line, "both", 1, "old")+fmt.Sprintf(line, "first", 1, "old"))
		running := d.start("", "run", ".", "--watch")
		held := r.next()
		d.write("in/b", fmt.Sprintf(line, "both", 2, "new"))
		r.answer(204)
		awaitRows := func(count int) {
			d.await(func() error { return unless(len(d.ask("SELECT id FROM latest")) == count, "a batch has not arrived") })
		}
		awaitRows(1)
		held.status <- 204
		awaitRows(2)
		d.interrupt(running)
		d.expect("SELECT * FROM latest ORDER BY id", "both,2,new", "first,1,old")
		d.expect("SELECT * FROM totals ORDER BY id", "both,3,new", "first,1,old")

		d.write("in/c", fmt.Sprintf(line, "both", 4, "newest"))
		running = d.start("", "run", ".")
		r.answer(204)
		d.exits(0, running)
		d.expect("SELECT * FROM latest WHERE id = 'both'", "both,4,newest")
		d.expect("SELECT count(*) FROM weir_sent WHERE sender LIKE 'keys of %'", "0")
	})
}

func TestADatabaseThatHasLostBatchesKeepsTheAuditOpen(t *testing.T) {
	inEach(t, databases, func(d database) {
		d.exec("CREATE TABLE calls (id text, n int)")
		d.forward("sql: {connection: it, table: calls}")
		send := func(name string) {
			d.write("in/"+name, asLines(d.newRows(1)))
			d.weir("run", ".")
		}
		send("a")
		d.exec("CREATE TABLE saved_calls AS SELECT * FROM calls", "CREATE TABLE saved_markers AS SELECT * FROM weir_sent")
		send("b")
		send("c")
		d.weir("audit")
		sent := d.ask("SELECT txn_id FROM weir_sent ORDER BY txn_id")
		d.exec("DELETE FROM calls", "INSERT INTO calls SELECT * FROM saved_calls", "DELETE FROM weir_sent", "INSERT INTO weir_sent SELECT * FROM saved_markers")

		send("d")
		send("e")
		d.says(d.exits(1, d.start("", "audit")), fmt.Sprintf("/calls has lost the batches after %s, up to %s", sent[0], sent[2]))
		d.weir("dismiss", "calls", "--reason", "loaded again")
		send("f")
		d.weir("audit")

		d.exec("DELETE FROM calls", "DROP TABLE weir_sent")
		d.weir("reset", "test")
		d.weir("run", ".")
		d.expect("SELECT count(*) FROM calls", "6")
		d.weir("audit")
	})
}
