// Package database reaches PostgreSQL, MySQL and SQLite, and hides how they differ in
// names, values and errors. It knows nothing of records or batches.
package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // the driver

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
)

// Timeout is the most time that one statement may take, with its wait for locks.
const Timeout = 2 * time.Minute

// DB is a database. It connects when it is first used, and goroutines may share it.
type DB struct {
	Kind    connect.Kind
	profile agent.Connection

	mu     sync.Mutex
	pool   *sql.DB
	secret string
}

// Find returns the database that an agent's setting "connection" names. It does no I/O.
func Find(config agent.Config, name string) (*DB, error) {
	profile, err := connect.Find(config, name, connect.Postgres, connect.MySQL, connect.SQLite)
	return newDB(profile), err
}

func newDB(profile agent.Connection) *DB { return &DB{Kind: connect.KindOf(profile), profile: profile} }

// Test reaches a database and signs in.
func Test(ctx context.Context, profile agent.Connection) error {
	db := newDB(profile)
	defer db.Close()
	ctx, cancel := context.WithTimeout(ctx, connect.Timeout)
	defer cancel()
	return db.once(func(pool *sql.DB) error { return pool.PingContext(ctx) })
}

// Name returns that of the profile.
func (db *DB) Name() string { return db.profile.Name }

// Place returns the database's URL, with no user and no options.
func (db *DB) Place() string {
	address := connect.AddressOf(db.profile)
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

// Do calls work, and again after a transient error or a deadlock. Its error is marked as transient
// or as fatal, if it is one, and holds no secret.
func (db *DB) Do(ctx context.Context, work func(*sql.DB) error) error {
	return retry.Briefly(ctx, func() error { return db.once(work) })
}

func (db *DB) once(work func(*sql.DB) error) error {
	pool, secret, err := db.open()
	if err == nil {
		err = work(pool)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", db.profile.Name, classify(err))
	}
	return connect.Redact(err, secret)
}

// Close closes the connections.
func (db *DB) Close() error {
	if db == nil {
		return nil
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.pool == nil {
		return nil
	}
	return db.pool.Close()
}

func (db *DB) open() (_ *sql.DB, secret string, err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.pool != nil {
		return db.pool, db.secret, nil
	}
	if db.secret, err = db.profile.Secret(); err != nil {
		return nil, "", err
	}
	switch db.Kind {
	case connect.Postgres:
		db.pool, err = openPostgres(db.profile, db.secret)
	case connect.MySQL:
		db.pool, err = openMySQL(db.profile, db.secret)
	case connect.SQLite:
		db.pool, err = openSQLite(db.profile)
	default:
		err = errors.New("the connection leads to no database")
	}
	return db.pool, db.secret, agent.Fatal(err)
}

func openPostgres(profile agent.Connection, secret string) (*sql.DB, error) {
	address := connect.AddressOf(profile)
	options := address.Query()
	if profile.CA != "" {
		options.Set("sslrootcert", string(profile.CA))
		options.Set("sslmode", cmp.Or(options.Get("sslmode"), "verify-full"))
		address.RawQuery = strings.ReplaceAll(options.Encode(), "+", "%20")
	}
	config, err := pgx.ParseConfig(address.String())
	if err != nil {
		return nil, err
	}
	if !address.Query().Has("sslmode") && os.Getenv("PGSSLMODE") == "" {
		config.DialFunc = privateOnly(config.DialFunc, "add ?sslmode=verify-full to its URL, or ?sslmode=prefer if the way there is safe")
	}
	config.User = cmp.Or(profile.User, config.User)
	config.Password = secret
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connect.Timeout)
	config.RuntimeParams["timezone"], config.RuntimeParams["datestyle"] = "UTC", "ISO"
	// Few statements are the same twice, so preparing them would only fill the server.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	if address.Query().Has(encodingOption) {
		return stdlib.OpenDB(*config, stdlib.OptionAfterConnect(showAllDigits)), nil
	}
	config.RuntimeParams[encodingOption] = "UTF8"
	return stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		return errors.Join(showAllDigits(ctx, conn), passBytesThrough(ctx, conn))
	})), nil
}

// showAllDigits keeps a server from rounding floats. It is no start-up parameter, since PgBouncer would refuse that.
func showAllDigits(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, "SET extra_float_digits = 3")
	return err
}

func openMySQL(profile agent.Connection, secret string) (*sql.DB, error) {
	address, config := connect.AddressOf(profile), mysql.NewConfig()
	config.Net = "tcp"
	config.Addr = address.Host
	config.DBName = strings.TrimPrefix(address.Path, "/")
	config.User = cmp.Or(profile.User, address.User.Username())
	config.Passwd = secret
	config.Timeout = connect.Timeout
	config.ReadTimeout = Timeout
	config.WriteTimeout = Timeout
	config.InterpolateParams, config.Logger = true, new(mysql.NopLogger)
	// Outside strict mode the server cuts a value that does not fit, and says nothing.
	config.Params = map[string]string{"time_zone": "'+00:00'", "sql_mode": "'TRADITIONAL,NO_AUTO_VALUE_ON_ZERO'"}
	var err error
	switch {
	case !slices.Contains([]string{"", "tls=true", "tls=preferred"}, address.RawQuery):
		return nil, errors.New("the only option of a MySQL URL is tls, which is true or preferred")
	case address.RawQuery == "tls=true" || profile.CA != "":
		if config.TLS, err = connect.TLS(profile); err != nil {
			return nil, err
		}
	case address.RawQuery == "":
		config.TLSConfig = "preferred"
		config.DialFunc = privateOnly(new(net.Dialer).DialContext, "add ?tls=true to its URL, or ?tls=preferred if the way there is safe")
	default:
		config.TLSConfig = "preferred"
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// openSQLite makes no file, so that a wrong path is noticed.
func openSQLite(profile agent.Connection) (*sql.DB, error) {
	const options = "mode=rw&_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)&_pragma=synchronous(FULL)"
	path := connect.AddressOf(profile).Path
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
}

// Quote formats one name so that it is taken as it is.
func (db *DB) Quote(name string) string {
	mark := "`" // SQLite takes an unknown name in double quotes for a string
	if db.Kind == connect.Postgres {
		mark = `"`
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// QuoteTable is Quote for TABLE or SCHEMA.TABLE.
func (db *DB) QuoteTable(name string) string {
	if schema, table, dotted := strings.Cut(name, "."); dotted {
		return db.Quote(schema) + "." + db.Quote(table)
	}
	return db.Quote(name)
}

// Placeholder stands for a statement's argument, counted from 1.
func (db *DB) Placeholder(n int) string {
	if db.Kind == connect.Postgres {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}

// sharedSpace is private in effect: carriers, overlay networks and some clouds number their hosts from it.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

func isPublic(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsGlobalUnicast() && !address.IsPrivate() && !sharedSpace.Contains(address)
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// privateOnly guards a connection that does not verify its server, and has not been told that it
// need not. Beyond a private network, others could read its password and its records.
func privateOnly(dial dialer, remedy string) dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if network == "unix" {
			return dial(ctx, network, address)
		}
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(found, isPublic) {
			return nil, agent.Fatal(fmt.Errorf("%s is a public address, and nothing verifies the server; give the connection a ca, or %s", host, remedy))
		}
		return dial(ctx, network, address)
	}
}
