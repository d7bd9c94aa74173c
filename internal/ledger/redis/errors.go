package redis

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/state/keyed"
)

var refusals = map[string]error{
	"missing": ledger.ErrNotFound, "no chunk": keyed.ErrNoChunk, "busy": ledger.ErrBusy, "stale": ledger.ErrStale, "fenced": batch.ErrFenced,
	"aborted": ledger.ErrAborted, "closed": ledger.ErrClosed, "full": ledger.ErrFull, "emptied": ledger.ErrReplaced,
}

// passingReplies start the errors of a server that is starting, busy, full, or changing its role.
var passingReplies = []string{
	"LOADING ", "BUSY ", "TRYAGAIN ", "NOSCRIPT ",
	"OOM ", "MISCONF ", "ERR max number of clients",
	"READONLY ", "MASTERDOWN ", "NOREPLICAS ", "UNBLOCKED ", "ERR WAIT cannot be used with replica", "ERR WAITAOF cannot be used with replica",
}

// explain turns an error of the client into one of the ledger. Of the server's own
// errors it marks only those that are known to pass: a fault in a script never does.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if reason, refused := strings.CutPrefix(err.Error(), "WEIR "); refused && refusals[reason] != nil {
		return refusals[reason]
	}
	err = fmt.Errorf("redis: %w", err)
	if reply, answered := errors.AsType[redis.Error](err); answered && !passes(reply.Error()) {
		return err
	}
	return retry.Transient(err)
}

func passes(reply string) bool {
	return slices.ContainsFunc(passingReplies, func(start string) bool {
		// Before Redis 7, a script puts the error of its command after words of its own.
		return strings.HasPrefix(reply, start) || strings.Contains(reply, " -"+start)
	})
}
