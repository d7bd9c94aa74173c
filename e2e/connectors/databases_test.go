//go:build cluster

package connectors

import (
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/weir/weir/deploy/local"
)

var sharedPostgres = sync.OnceValues(func() (*local.Postgres, error) {
	server, err := local.StartPostgres(serversDir)
	if err == nil {
		atExit <- func() { _ = server.Close() }
	}
	return server, err
})

var sharedMariaDB = sync.OnceValues(func() (*local.MariaDB, error) {
	server, err := local.StartMariaDB(serversDir)
	if err == nil {
		atExit <- server.Kill
	}
	return server, err
})

// database is an empty one of a site's own. Its statements quote names with ".
type database struct {
	*site
	pool *sql.DB
	// profile is the connection "it", with its secret. refusal is what a wrong secret leads to.
	profile, refusal string
	// types formats {serial}, {money} and {time} in a statement.
	types *strings.Replacer
}

func openPostgres(s *site) database {
	server, err := sharedPostgres()
	s.must(err)
	withPassword, err := server.NewDatabase(s.Context())
	s.must(err)
	address, err := url.Parse(withPassword)
	s.must(err)
	address.User, s.secret = nil, server.Password
	return database{
		s, s.openPool("pgx", withPassword), fmt.Sprintf("{url: %q, user: %s, secret: {env: SECRET}}", address, local.PostgresUser), "password authentication failed",
		strings.NewReplacer("{serial}", "bigserial PRIMARY KEY", "{money}", "numeric(30,4)", "{time}", "timestamptz"),
	}
}

func openMariaDB(s *site) database {
	server, err := sharedMariaDB()
	s.must(err)
	name, err := server.NewDatabase(s.Context())
	s.must(err)
	s.secret = server.Password
	return database{
		s, s.openPool("mysql", server.DSN(name)+"?sql_mode='ANSI_QUOTES'&time_zone='%2B00:00'"),
		fmt.Sprintf(`{url: "mysql://%s/%s", user: %s, secret: {env: SECRET}}`, server.Address, name, local.MariaDBUser), "Access denied",
		strings.NewReplacer("{serial}", "bigint AUTO_INCREMENT PRIMARY KEY", "{money}", "decimal(30,4)", "{time}", "timestamp(6) NULL"),
	}
}

func openSQLite(s *site) database {
	return database{
		s, s.openPool("sqlite", s.path("it.db")+"?_pragma=busy_timeout(60000)"), `"sqlite:it.db"`, "",
		strings.NewReplacer("{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{money}", "TEXT", "{time}", "DATETIME"),
	}
}

func (s *site) openPool(driver, address string) *sql.DB {
	pool, err := sql.Open(driver, address)
	s.must(err)
	s.Cleanup(func() { _ = pool.Close() })
	return pool
}

var (
	databaseServers = map[string]func(*site) database{"PostgreSQL": openPostgres, "MariaDB": openMariaDB}
	databases       = map[string]func(*site) database{"PostgreSQL": openPostgres, "MariaDB": openMariaDB, "SQLite": openSQLite}
)

// inEach runs a test on a new site with each kind of database.
func inEach(t *testing.T, kinds map[string]func(*site) database, test func(database)) {
	t.Parallel()
	for name, open := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(open(newSite(t)))
		})
	}
}

func (d database) exec(statements ...string) {
	d.Helper()
	for _, statement := range statements {
		_, err := d.pool.Exec(d.types.Replace(statement))
		d.must(err)
	}
}

// ask returns each row of a query as its cells with commas between.
func (d database) ask(query string) (found []string) {
	d.Helper()
	rows, err := d.pool.Query(query)
	d.must(err)
	defer rows.Close()
	names, err := rows.Columns()
	d.must(err)
	for rows.Next() {
		cells, targets := make([]string, len(names)), make([]any, len(names))
		for i := range cells {
			targets[i] = &cells[i]
		}
		d.must(rows.Scan(targets...))
		found = append(found, strings.Join(cells, ","))
	}
	d.must(rows.Err())
	return found
}

func (d database) expect(query string, want ...string) {
	d.Helper()
	if got := d.ask(query); !slices.Equal(got, want) {
		d.Fatalf("%s: expected %q, but got %q", query, want, got)
	}
}

// declare gives the workflow's type Row other fields.
func (s *site) declare(fields string) { s.amend("{id: string, n: int}", fields) }

func (s *site) amend(old, replacement string) {
	workflow, err := os.ReadFile(s.path("workflow.yaml"))
	s.must(err)
	s.write("workflow.yaml", strings.Replace(string(workflow), old, replacement, 1))
}

// says checks that weir's output holds each of some texts.
func (s *site) says(said string, texts ...string) {
	s.Helper()
	for _, text := range texts {
		if !strings.Contains(said, text) {
			s.Fatalf("expected %q in: %s", text, said)
		}
	}
}
