//go:build cluster

package query

import (
	"database/sql"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/database"
)

func TestACellThatAnEarlierReleaseMisreadIsNoSignOfANewRow(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := local.StartPostgres(t.TempDir())
	must(err)
	defer server.Close()
	url, err := server.NewDatabase(t.Context())
	must(err)
	pool, err := sql.Open("pgx", url)
	must(err)
	defer pool.Close()
	_, err = pool.Exec(`CREATE TABLE calls AS SELECT 1 AS seq, B'00010000' AS flags, 'Müller' AS name, 7 AS n`)
	must(err)
	r := &reader{collector: &collector{Settings: Settings{Table: "calls"}, db: &database.DB{Kind: connect.Postgres}}, ctx: t.Context(), pool: pool}
	r.columns, err = r.db.Columns(r.ctx, pool, "calls")
	must(err)
	r.names = database.NamesOf(r.columns)
	then := rowPrint{"flags": xxhash.Sum64String("00010000"), "name": xxhash.Sum64String("M\xfcller"), "n": xxhash.Sum64String("6")}
	for exact, want := range map[bool][]string{false: {"n"}, true: {"flags", "name", "n"}} {
		_, changed, err := r.compareLast(note{Last: 1, LastRow: then, Exact: exact}, "seq")
		must(err)
		if !slices.Equal(changed, want) {
			t.Errorf("in an exact note (%v), %q have changed", exact, changed)
		}
	}
}
