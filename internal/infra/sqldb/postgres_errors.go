package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir/weir/internal/infra/retry"
)

// passingStates start the SQLSTATEs of what passes with no change to the statement or the schema.
var passingStates = []string{
	"08",    // the connection has failed
	"25006", // the server is a standby, as during a failover
	"25P03", // the transaction was idle for too long
	"25P04", // the transaction has taken too long
	"40",    // a deadlock, or a conflict with another transaction
	"53",    // no disk, memory or connection is left
	"55P03", // the wait for a lock has run out
	"57",    // the server is starting or stopping, or someone has ended the statement
	"58",    // the server's storage has failed
}

// takenStates say that a name or a key exists already.
var takenStates = []string{"23505", "42P07", "42710"}

// lostConnection is what the client says when a server does not answer, or is no longer waited for.
var lostConnection = []error{
	io.EOF, io.ErrUnexpectedEOF, context.Canceled, context.DeadlineExceeded,
	driver.ErrBadConn, sql.ErrConnDone, sql.ErrTxDone, pgconn.ErrConnClosed,
}

// explainPostgres marks only what is known to pass. Anything else would be waited for in vain.
func explainPostgres(err error) error {
	err = fmt.Errorf("postgres: %w", err)
	if passes(err) {
		return retry.Transient(err)
	}
	return err
}

func passes(err error) bool {
	if answer, answered := errors.AsType[*pgconn.PgError](err); answered {
		return hasState(err, passingStates) && !IsPoolersRefusal(answer)
	}
	_, unreached := errors.AsType[*pgconn.ConnectError](err)
	_, onTheWay := errors.AsType[net.Error](err)
	isCause := func(cause error) bool { return errors.Is(err, cause) }
	return unreached || onTheWay || pgconn.SafeToRetry(err) || slices.ContainsFunc(lostConnection, isCause)
}

func hasState(err error, starts []string) bool {
	answer, answered := errors.AsType[*pgconn.PgError](err)
	return answered && slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(answer.Code, start) })
}

var poolersRefusal = regexp.MustCompile(`authentication failed|no such (user|database)|unsupported startup parameter`)

// IsPoolersRefusal reports whether PgBouncer will not let the client in. It gives all its errors the state of a broken connection.
func IsPoolersRefusal(answer *pgconn.PgError) bool {
	return answer.Code == "08P01" && poolersRefusal.MatchString(answer.Message)
}
