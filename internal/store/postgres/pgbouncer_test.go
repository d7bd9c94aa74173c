//go:build cluster

package postgres_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/postgres"
	"github.com/weir/weir/internal/store/sqlstore"
	"github.com/weir/weir/internal/store/storetest"
	"github.com/weir/weir/pkg/agent"
)

func TestBehindPgBouncer(t *testing.T) {
	server, err := local.StartPostgres(t.TempDir())
	must(t, err)
	t.Cleanup(func() { server.Close() })
	pooler, err := server.StartPgBouncer(t.TempDir())
	must(t, err)
	t.Cleanup(pooler.Kill)
	newDatabase := func(t *testing.T) string {
		url, err := server.NewDatabase(t.Context())
		must(t, err)
		return strings.Replace(url, server.Address, pooler.Address, 1) + "&weir.standbys=never_promoted"
	}
	open := func(t *testing.T, url string) *sqlstore.Store {
		opened, err := postgres.Open(t.Context(), url, "")
		must(t, err)
		t.Cleanup(func() { opened.Close() })
		return opened
	}

	t.Run("conformance", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) store.Store { return open(t, newDatabase(t)) })
	})
	t.Run("services may migrate at once, and leave no lock", func(t *testing.T) {
		url := newDatabase(t)
		openAtOnce(t, url)
		var locks int
		_, err := open(t, url).DB().Read(t.Context()).Get([]any{&locks},
			`SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()`)
		if err != nil || locks > 0 {
			t.Errorf("%d locks are held: %v", locks, err)
		}
	})
	t.Run("a write is durable whatever another client has set", func(t *testing.T) {
		db := open(t, newDatabase(t)).DB()
		for range 4 { // on each connection of the pool
			must(t, db.Exec(t.Context(), `SET synchronous_commit = off`))
		}
		var settings string
		must(t, db.Write(t.Context(), func(tx sqldb.Tx) error {
			_, err := tx.Get([]any{&settings}, `SELECT current_setting('synchronous_commit') || ' ' || current_setting('idle_in_transaction_session_timeout')`)
			return err
		}))
		if settings != "on 10s" {
			t.Errorf("the transaction has %q", settings)
		}
	})
	t.Run("a backup is restored", func(t *testing.T) {
		from, to := open(t, newDatabase(t)), open(t, newDatabase(t))
		must(t, from.ChangeDocument(t.Context(), "a", func([]byte) ([]byte, error) { return []byte("{}"), nil }))
		keepTwo(t, from, 1)
		format, err := postgres.Format(t.Context(), from)
		must(t, err)
		must(t, postgres.Restore(t.Context(), to, format, func(table string) (io.ReadCloser, error) {
			rows := new(bytes.Buffer)
			return io.NopCloser(rows), postgres.Backup(t.Context(), from, table, rows)
		}))
		var documents int
		if _, err := to.DB().Read(t.Context()).Get([]any{&documents}, `SELECT count(*) FROM documents`); err != nil || documents != 1 {
			t.Errorf("got %d documents and %v", documents, err)
		}
		keepTwo(t, to, 2)
		entries, err := sqldb.Collect(to.Entries(t.Context(), store.Filter{WithData: true}))
		if err != nil || len(entries) != 4 || entries[2].ID != entries[1].ID+1 || string(entries[1].Data) != "b" {
			t.Errorf("got the entries %+v and %v", entries, err)
		}
	})
	t.Run("a wrong password is not transient", func(t *testing.T) {
		if _, err := postgres.Open(t.Context(), newDatabase(t), "barley"); err == nil || retry.IsTransient(err) {
			t.Errorf("got %v", err)
		}
	})
}

// keepTwo opens two entries that are alike.
func keepTwo(t *testing.T, in store.ECS, txnID int64) {
	attempt := agent.Attempt{TxnID: txnID, Number: 1}
	entry := &batch.Entry{Scope: "calls@default", Kind: batch.RawEntry}
	must(t, in.StageEntries(t.Context(), attempt, []batch.Piece{{Number: 1, Data: []byte("a"), Entry: entry}, {Number: 2, Data: []byte("b"), Entry: entry}}))
	_, err := in.FinaliseEntries(t.Context(), attempt)
	must(t, err)
}
