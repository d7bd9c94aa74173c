//go:build cluster

package cluster

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/deploy/local"
)

func TestABatchWhoseEntriesPostgreSQLRefusesWaitsAloneAndSaysWhy(t *testing.T) {
	t.Parallel()
	const files = 3
	servers, err := sharedServers()
	must(t, err)
	database, err := servers.Postgres.NewDatabase(t.Context())
	must(t, err)
	j := newJobOn(t, servers, files, local.StackOptions{Env: []string{"WEIR_POSTGRES_URL=" + database}})
	j.must(j.boot("WEIR_KAFKA_PARTITIONS=1")) // so that the second batch comes behind the first
	admin, err := pgx.Connect(t.Context(), database)
	j.must(err)
	defer admin.Close(t.Context())
	refused := filepath.Base(j.unfed[0])
	_, err = admin.Exec(t.Context(), `ALTER TABLE entries ADD CONSTRAINT not_that_file CHECK (file != '`+refused+`')`)
	j.must(err)

	j.start("--watch")
	j.feed(1)
	j.await(func() error {
		alerts := string(j.weir("events", "--type", "alert"))
		return unless(strings.Contains(alerts, "is not published") && strings.Contains(alerts, "not_that_file"), "the alerts are: %s", alerts)
	})
	j.feed(1)
	j.await(func() error {
		said, err := j.Command(t.Context(), "audit").CombinedOutput()
		waits := err != nil && strings.Contains(string(said), refused+", has committed but is not published")
		var audits int
		j.must(admin.QueryRow(t.Context(), `SELECT count(*) FROM audits`).Scan(&audits))
		return unless(waits && audits > 0, "with %d batches audited, weir audit says: %s", audits, said)
	})

	_, err = admin.Exec(t.Context(), `ALTER TABLE entries DROP CONSTRAINT not_that_file`)
	j.must(err)
	j.finish()
}
