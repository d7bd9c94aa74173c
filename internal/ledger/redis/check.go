package redis

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

var safeSettings = []struct{ name, value, otherwise string }{
	{"maxmemory-policy", "noeviction", "evict keys"},
	{"appendonly", "yes", "forget a commit that it has acknowledged"},
	{"appendfsync", "always", "forget a commit that it has acknowledged"},
	{"no-appendfsync-on-rewrite", "no", "forget a commit that it has acknowledged"},
}

// Check refuses a server whose settings let it lose part of the ledger.
func (l *Ledger) Check(ctx context.Context) (unsafe error) {
	for _, want := range safeSettings {
		found, err := l.client.ConfigGet(ctx, want.name).Result()
		if isForbidden(err) {
			return fmt.Errorf("cannot tell whether Redis keeps what it is given: %w; let weir's user run CONFIG GET", err)
		} else if err != nil {
			return explain(err)
		}
		if found[want.name] != want.value {
			unsafe = errors.Join(unsafe, fmt.Errorf("this Redis can %s, since its %s is %s; put \"%[2]s %[4]s\" in redis.conf",
				want.otherwise, want.name, found[want.name], want.value))
		}
	}
	if unsafe != nil || l.options.Replicas != nil {
		return unsafe
	}
	err := l.client.Info(ctx, "replication").Err()
	if isForbidden(err) {
		return fmt.Errorf("cannot tell how many replicas Redis has: %w; let weir's user run INFO, or set WEIR_REDIS_REPLICAS to their number", err)
	}
	return explain(err)
}

func isForbidden(err error) bool {
	return redis.HasErrorPrefix(err, "unknown command") || redis.IsPermissionError(err)
}
