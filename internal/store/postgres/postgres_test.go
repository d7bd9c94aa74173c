//go:build cluster

package postgres_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/postgres"
	"github.com/weir/weir/internal/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openAtOnce opens a store as several services do that start together.
func openAtOnce(t *testing.T, url string) {
	var starting sync.WaitGroup
	for range 4 {
		starting.Go(func() {
			err := retry.Do(t.Context(), func() error {
				opened, err := postgres.Open(t.Context(), url, "")
				if err != nil {
					return err
				}
				return opened.Close()
			}, func(err error) { t.Log(err) })
			if err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
}

func TestPostgres(t *testing.T) {
	server, err := local.StartPostgres(t.TempDir())
	must(t, err)
	t.Cleanup(func() { server.Close() })
	newDatabase := func(t *testing.T) string {
		url, err := server.NewDatabase(t.Context())
		must(t, err)
		return url
	}

	t.Run("conformance", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) store.Store {
			opened, err := postgres.Open(t.Context(), newDatabase(t), "")
			must(t, err)
			t.Cleanup(func() { opened.Close() })
			return opened
		})
	})
	t.Run("services may migrate at once, and refuse a newer schema", func(t *testing.T) {
		url := newDatabase(t)
		openAtOnce(t, url)
		connection, err := pgx.Connect(t.Context(), url)
		must(t, err)
		defer connection.Close(t.Context())
		_, err = connection.Exec(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)`)
		must(t, err)
		if _, err := postgres.Open(t.Context(), url, ""); err == nil || retry.IsTransient(err) || !strings.Contains(err.Error(), "upgrade weir") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("only what is known to pass is transient", func(t *testing.T) {
		opened, err := postgres.Open(t.Context(), newDatabase(t), "")
		must(t, err)
		defer opened.Close()
		raise := func(condition string) string { return `DO $$ BEGIN RAISE ` + condition + `; END $$` }
		for statement, passes := range map[string]bool{
			`SELECT pg_terminate_backend(pg_backend_pid())`: true,
			raise("deadlock_detected"):                      true,
			raise("disk_full"):                              true,
			raise("read_only_sql_transaction"):              true,
			raise("program_limit_exceeded"):                 false,
			raise("SQLSTATE 'ZZ999'"):                       false,
			`INSERT INTO ledger VALUES (NULL)`:              false,
			`SELECT 1 FROM nowhere`:                         false,
			`SELECT $1::text`:                               false,
		} {
			if err := opened.DB().Exec(t.Context(), statement); err == nil || retry.IsTransient(err) != passes {
				t.Errorf("%s: got %v, which is transient: %v", statement, err, retry.IsTransient(err))
			}
		}
	})
	t.Run("a server that is down is transient", func(t *testing.T) {
		own, err := local.StartPostgres(t.TempDir())
		must(t, err)
		defer own.Close()
		url, err := own.NewDatabase(t.Context())
		must(t, err)
		opened, err := postgres.Open(t.Context(), url, "")
		must(t, err)
		defer opened.Close()
		inTransaction := opened.DB().Write(t.Context(), func(tx sqldb.Tx) error {
			own.Kill()
			return errors.Join(tx.Exec(`SELECT 1`), tx.Exec(`SELECT 2`))
		})
		_, reading := opened.LastEvent(t.Context())
		if !retry.IsTransient(inTransaction) || !retry.IsTransient(reading) {
			t.Errorf("got %v and %v", inTransaction, reading)
		}
	})
	t.Run("a wrong password is not transient and is not quoted", func(t *testing.T) {
		for url, password := range map[string]string{newDatabase(t): "barley", "postgres://weir:barley@:port": ""} {
			if _, err := postgres.Open(t.Context(), url, password); err == nil || retry.IsTransient(err) || strings.Contains(err.Error(), "barley") {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestWritesWaitWhileAFailoverCouldLoseThem(t *testing.T) {
	server, err := local.StartPostgres(t.TempDir())
	must(t, err)
	defer server.Close()
	url, err := server.NewDatabase(t.Context())
	must(t, err)
	admin, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer admin.Close(t.Context())
	administer := func(statement string) {
		_, err := admin.Exec(t.Context(), statement)
		must(t, err)
	}
	// This user sees little of the replication.
	administer(`CREATE USER plain PASSWORD 'barley'; GRANT ALL ON SCHEMA public TO plain`)
	standby, err := server.StartStandby(t.TempDir())
	must(t, err)
	defer standby.Kill()

	write := func(options string) error {
		opened, err := postgres.Open(t.Context(), url+"&user=plain"+options, "barley")
		must(t, err)
		defer opened.Close()
		return opened.ChangeDocument(t.Context(), "a", func([]byte) ([]byte, error) { return []byte("{}"), nil })
	}
	if err := write(""); !retry.IsTransient(err) || !strings.Contains(err.Error(), "synchronous_standby_names") {
		t.Errorf("beside an asynchronous standby: %v", err)
	}
	must(t, write("&weir.standbys=never_promoted"))

	administer(`ALTER SYSTEM SET synchronous_standby_names = '*'`)
	administer(`SELECT pg_reload_conf()`)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, retry.Do(ctx, func() error { return write("") }, func(err error) { t.Log(err) }))
}
