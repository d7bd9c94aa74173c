package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/pkg/agent"
)

type fault int

const (
	unknown fault = iota
	// passing is a server that is down or full, a deadlock, or a wait for a lock that ran out.
	passing
	signIn
	badRow
)

// IsRefusal reports whether a statement failed for a value in one of its rows.
func IsRefusal(err error) bool { return faultOf(err) == badRow }

// classify marks a fault that may pass as transient, and a sign-in or a certificate that is
// refused as fatal. It leaves any other error as it is.
func classify(err error) error {
	_, onTheWay := errors.AsType[*net.OpError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch fault := faultOf(err); {
	case fault == signIn:
		return agent.Fatal(err)
	case fault == passing, errors.Is(err, driver.ErrBadConn), errors.Is(err, mysql.ErrInvalidConn), errors.Is(err, pgconn.ErrConnClosed):
		return agent.Outage(err)
	case errors.Is(err, agent.ErrFatal):
		return err
	case connect.IsUntrusted(err):
		return agent.Fatal(err)
	case onTheWay, unresolved:
		return agent.Outage(err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return agent.Outage(err)
	}
	return err
}

func faultOf(err error) fault {
	if e, is := errors.AsType[*pgconn.PgError](err); is {
		if sqldb.IsPoolersRefusal(e) {
			return signIn
		}
		return faultOfState(e.Code)
	}
	if e, is := errors.AsType[*mysql.MySQLError](err); is {
		return faultOfMySQL(e)
	}
	if e, is := errors.AsType[*sqlite.Error](err); is {
		switch e.Code() & 0xff { // the rest is detail
		case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_INTERRUPT:
			return passing
		case sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG:
			return badRow
		}
	}
	return unknown
}

// faultOfState goes by the standard's SQLSTATE, and by PostgreSQL's additions to it.
func faultOfState(state string) fault {
	among := func(starts ...string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(state, start) })
	}
	switch {
	case among("28", "3D"):
		return signIn
	case among("08", "25006", "40", "53", "55P03", "57", "58"):
		return passing
	case among("21", "22", "23", "44", "45", "54000", "P0001"):
		return badRow
	}
	return unknown
}

// faultOfMySQL knows the errors whose state says too little.
func faultOfMySQL(e *mysql.MySQLError) fault {
	switch e.Number {
	case 1044, 1049: // no right to the database, or no such database
		return signIn
	case 1021, 1040, 1114, 1203, 1205, 1290, 1317, 1927: // full, too many clients, lock wait, read-only, killed
		return passing
	case 1265, 1300, 1366, 1526, 3819: // cut, not UTF-8, wrong type, no partition, check
		return badRow
	}
	return faultOfState(string(e.SQLState[:]))
}
