package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// PgBouncer is a pooler in front of all databases of a PostgreSQL.
type PgBouncer struct {
	*Process
	Address string
}

// StartPgBouncer starts one that lends a connection for a transaction at a time, and in turn, so
// that what a client leaves in a session is not there for its next. It logs to a new folder of dir.
func (p *Postgres) StartPgBouncer(dir string) (*PgBouncer, error) {
	program, env, err := findUnpacked("pgbouncer", "pgbouncer", "pgbouncer")
	if err != nil {
		return nil, err
	}
	dir, address, err := makePlace(dir, "pgbouncer")
	if err != nil {
		return nil, err
	}
	// It refuses to run as root, and another user can reach PostgreSQL's folder.
	file := filepath.Join(p.dir, "pgbouncer.ini")
	users := filepath.Join(p.dir, "pgbouncer.users")
	config := []string{
		"[databases]", "* = host=127.0.0.1 port=" + portOf(p.Address),
		"[pgbouncer]", "listen_addr = 127.0.0.1", "listen_port = " + portOf(address), "unix_socket_dir =",
		"auth_type = scram-sha-256", "auth_file = " + users, "pool_mode = transaction", "server_round_robin = 1",
	}
	if p.user != nil {
		config = append(config, "user = nobody")
	}
	err = errors.Join(writeLines(file, config), writeLines(users, []string{fmt.Sprintf("%q %q", PostgresUser, p.Password)}))
	if err == nil && p.user != nil {
		err = errors.Join(os.Chown(file, nobody, nobody), os.Chown(users, nobody, nobody))
	}
	if err != nil {
		return nil, err
	}
	b := &PgBouncer{newProcess(filepath.Join(dir, "log"), "process up", program, file), address}
	b.env = env
	return b, b.Start()
}
