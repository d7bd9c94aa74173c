package local

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "github.com/go-sql-driver/mysql" // the driver
)

// MariaDBUser may do anything in a local MariaDB.
const MariaDBUser = "weir"

// MariaDB is a MariaDB server.
type MariaDB struct {
	*Process
	Address, Password string
}

// StartMariaDB starts an empty MariaDB, with a random password, in a new folder of dir.
func StartMariaDB(dir string) (*MariaDB, error) {
	program, err := findDaemon("mariadbd", "mariadb-server")
	if err != nil {
		return nil, err
	}
	dir, address, err := makePlace(dir, "mariadb")
	if err != nil {
		return nil, err
	}
	m := &MariaDB{Address: address, Password: rand.Text()}
	log := filepath.Join(dir, "log")
	grant := filepath.Join(dir, "grant.sql")
	options := []string{
		"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--skip-name-resolve",
		"--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=2", "--character-set-server=utf8mb4",
	}
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	if err := newProcess(log, "", slices.Concat([]string{"mariadb-install-db"}, options, []string{"--skip-test-db"})...).run(); err != nil {
		return nil, err
	}
	if err := writeLines(grant, []string{fmt.Sprintf("GRANT ALL ON *.* TO %s@'127.0.0.1' IDENTIFIED BY '%s';", MariaDBUser, m.Password)}); err != nil {
		return nil, err
	}
	m.Process = newProcess(log, "ready for connections", slices.Concat([]string{program}, options, []string{
		"--bind-address=127.0.0.1", "--port=" + portOf(m.Address), "--socket=socket", "--init-file=" + grant,
	})...)
	return m, m.Start()
}

// NewDatabase makes an empty database, and returns its name.
func (m *MariaDB) NewDatabase(ctx context.Context) (string, error) {
	server, err := sql.Open("mysql", m.DSN(""))
	if err != nil {
		return "", err
	}
	defer server.Close()
	name := "weir_" + strings.ToLower(rand.Text())
	_, err = server.ExecContext(ctx, "CREATE DATABASE "+name)
	return name, err
}

// DSN returns what Go's driver needs to reach a database.
func (m *MariaDB) DSN(database string) string {
	return fmt.Sprintf("%s:%s@tcp(%s)/%s", MariaDBUser, m.Password, m.Address, database)
}
