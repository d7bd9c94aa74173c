package keyed

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/batch"
)

// deferredPrefix starts no agent's name.
const deferredPrefix = "(deferred)"

// DeferredLog names the log of the records that a run has deferred.
func DeferredLog(run int64) string { return fmt.Sprint(deferredPrefix, run) }

// IsDeferredLog reports whether a name comes from DeferredLog.
func IsDeferredLog(name string) bool { return strings.HasPrefix(name, deferredPrefix) }

// Buffered returns how many records wait in the logs of a scope's agents, and in its inbox.
func Buffered(ctx context.Context, from Reader, scope batch.Scope) (map[string]int64, error) {
	counts, err := from.Counts(ctx, scope)
	if err != nil {
		return nil, fmt.Errorf("count the buffered records of %s: %w", scope, err)
	}
	maps.DeleteFunc(counts, func(log string, _ int64) bool { return IsDeferredLog(log) })
	return counts, nil
}

// Deferred returns how many deferred records wait in a scope, by run.
func Deferred(ctx context.Context, from Reader, scope batch.Scope) (map[int64]int64, error) {
	counts, err := from.Counts(ctx, scope)
	if err != nil {
		return nil, fmt.Errorf("count the deferred records of %s: %w", scope, err)
	}
	byRun := map[int64]int64{}
	for log, records := range counts {
		if run, isDeferred := strings.CutPrefix(log, deferredPrefix); isDeferred {
			id, _ := strconv.ParseInt(run, 10, 64) // DeferredLog has written it
			byRun[id] = records
		}
	}
	return byRun, nil
}
