package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// PostgresUser owns every database of a local PostgreSQL.
const PostgresUser = "weir"

// nobody runs PostgreSQL in place of root, whom it refuses.
const nobody = 65534

// Postgres is a PostgreSQL server. Close it when it is no longer needed.
type Postgres struct {
	*Process
	Address, Password string
	// borrowed is the temporary folder that holds the data if they cannot be in the given one.
	borrowed string
}

// StartPostgres starts an empty PostgreSQL, with a random password, in a new folder of dir.
func StartPostgres(dir string) (*Postgres, error) {
	programs, err := findPostgres()
	if err != nil {
		return nil, err
	}
	dir, address, err := makePlace(dir, "postgres")
	if err != nil {
		return nil, err
	}
	p := &Postgres{Process: newProcess(filepath.Join(dir, "log"), "database system is ready to accept connections"), Address: address, Password: rand.Text()}
	// SIGTERM would wait for the clients, and after SIGKILL the backends would hold on to the data.
	p.stopSignal, p.killSignal = syscall.SIGINT, syscall.SIGQUIT
	p.dir, p.env = dir, append(os.Environ(), "LC_ALL=C")
	if err := p.initialize(programs); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Postgres) initialize(programs string) (err error) {
	if os.Geteuid() == 0 { // another user may have no way into root's folders
		if p.borrowed, err = os.MkdirTemp("", "weir-postgres-"); err != nil {
			return err
		}
		p.dir, p.user = p.borrowed, &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	passwordFile := filepath.Join(p.dir, "password")
	if err := writeLines(passwordFile, []string{p.Password}); err != nil {
		return err
	}
	if p.user != nil {
		if err := errors.Join(os.Chown(passwordFile, nobody, nobody), os.Chown(p.dir, nobody, nobody)); err != nil {
			return err
		}
	}
	p.args = []string{
		filepath.Join(programs, "initdb"), "--pgdata", "data", "--username", PostgresUser, "--pwfile", passwordFile,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--no-sync",
	}
	if err := p.run(); err != nil {
		return err
	}
	p.args = []string{
		filepath.Join(programs, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", portOf(p.Address),
		"-c", "unix_socket_directories=", "-c", "max_connections=500",
	}
	return p.Start()
}

// findPostgres returns the folder of the server's programs, which Debian keeps off the PATH.
func findPostgres() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb) // the other programs may have no link beside it
		return filepath.Dir(initdb), err
	}
	versions, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if len(versions) == 0 {
		return "", errors.New("PostgreSQL's initdb is not on the PATH; install the PostgreSQL server")
	}
	return filepath.Dir(versions[len(versions)-1]), nil
}

// NewDatabase makes an empty database, and returns its URL with the password in it.
func (p *Postgres) NewDatabase(ctx context.Context) (string, error) {
	address := url.URL{Scheme: "postgres", User: url.UserPassword(PostgresUser, p.Password), Host: p.Address, Path: "postgres", RawQuery: "sslmode=disable"}
	connection, err := pgx.Connect(ctx, address.String())
	if err != nil {
		return "", err
	}
	defer connection.Close(ctx)
	address.Path = "weir_" + strings.ToLower(rand.Text())
	if _, err := connection.Exec(ctx, "CREATE DATABASE "+address.Path); err != nil {
		return "", fmt.Errorf("make a database: %w", err)
	}
	return address.String(), nil
}

// Save dumps the database at a URL to a file.
func (*Postgres) Save(url, to string) error {
	return runClient("pg_dump", "--no-owner", "--file", to, url)
}

// Load fills an empty database with what Save has dumped.
func (*Postgres) Load(url, from string) error {
	return runClient("psql", "--no-psqlrc", "--set", "ON_ERROR_STOP=1", "--file", from, url)
}

func runClient(program string, args ...string) error {
	programs, err := findPostgres()
	if err != nil {
		return err
	}
	if output, err := exec.Command(filepath.Join(programs, program), args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

// Close ends the server for good, and removes what it has outside the given folder.
func (p *Postgres) Close() error {
	p.Kill()
	return os.RemoveAll(p.borrowed)
}

// StartStandby starts a server that follows p by streaming replication. It logs to a new folder of
// dir, and its data go with those of p.
func (p *Postgres) StartStandby(dir string) (*Process, error) {
	dir, address, err := makePlace(dir, "standby")
	if err != nil {
		return nil, err
	}
	data := filepath.Base(dir)
	standby := newProcess(filepath.Join(dir, "log"), "started streaming WAL",
		filepath.Join(filepath.Dir(p.args[0]), "pg_basebackup"), "--pgdata", data, "--write-recovery-conf", "--checkpoint", "fast", "--no-sync",
		"--host", "127.0.0.1", "--port", portOf(p.Address), "--username", PostgresUser)
	standby.stopSignal = p.stopSignal
	standby.killSignal = p.killSignal
	standby.dir = p.dir
	standby.user = p.user
	standby.env = append(slices.Clone(p.env), "PGPASSWORD="+p.Password)
	if err := standby.run(); err != nil {
		return nil, err
	}
	// Of two values for one option, the later counts.
	standby.args = append(slices.Clone(p.args), "-D", data, "-p", portOf(address))
	return standby, standby.Start()
}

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
