package redis

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

const (
	evicts  = "evict keys"
	forgets = "forget a commit that it has acknowledged"
)

type setting struct{ name, value, otherwise string }

var (
	noEviction   = setting{"maxmemory-policy", "noeviction", evicts}
	appendOnly   = setting{"appendonly", "yes", forgets}
	safeSettings = []setting{noEviction, appendOnly, {"appendfsync", "always", forgets}, {"no-appendfsync-on-rewrite", "no", forgets}}
)

var errHidden = errors.New("the server does not show its settings")

func (s setting) check(found string) error {
	if found == s.value {
		return nil
	}
	return fmt.Errorf("this Redis can %s, since its %s is %s; put \"%[2]s %[4]s\" in redis.conf", s.otherwise, s.name, found, s.value)
}

// Check refuses a server whose settings let it lose part of the ledger.
func (l *Ledger) Check(ctx context.Context) error {
	err := l.checkSettings(ctx)
	if errors.Is(err, errHidden) {
		err = l.checkManaged(ctx)
	}
	if err != nil || l.options.Replicas != nil {
		return err
	}
	err = l.client.Info(ctx, "replication").Err()
	if isForbidden(err) {
		return fmt.Errorf("cannot tell how many replicas Redis has: %w; let weir's user run INFO, or set WEIR_REDIS_REPLICAS to their number", err)
	}
	return explain(err)
}

func (l *Ledger) checkSettings(ctx context.Context) (unsafe error) {
	hidden := false
	for _, want := range safeSettings {
		shown, err := l.client.ConfigGet(ctx, want.name).Result()
		if err != nil && !isForbidden(err) {
			return explain(err)
		}
		if found, isShown := shown[want.name]; isShown {
			unsafe = errors.Join(unsafe, want.check(found))
		} else {
			hidden = true
		}
	}
	if hidden && unsafe == nil {
		return errHidden
	}
	return unsafe
}

// checkManaged goes by INFO, which tells all but when the log is synced. So each step is to wait for that.
func (l *Ledger) checkManaged(ctx context.Context) error {
	const remedy = "let weir's user run CONFIG GET or, if the provider keeps every write that it has acknowledged, set WEIR_REDIS_DURABLE=true"
	info := l.client.InfoMap(ctx)
	policy := info.Item("Memory", "maxmemory_policy")
	switch err := info.Err(); {
	case err != nil && !isForbidden(err):
		return explain(err)
	case policy == "":
		return errors.New("cannot tell whether Redis evicts keys; let weir's user run CONFIG GET or INFO")
	case policy != noEviction.value || l.options.Durable:
		return noEviction.check(policy)
	case info.Item("Persistence", "aof_enabled") != "1":
		return fmt.Errorf("this Redis can %s, since it has no append-only file; turn that on or, if the provider keeps "+
			"every such write by other means, set WEIR_REDIS_DURABLE=true", forgets)
	}
	err := l.client.Do(ctx, "waitaof", 0, 0, 1).Err()
	if isForbidden(err) {
		return fmt.Errorf("cannot tell whether Redis keeps what it is given, since it refuses both CONFIG and WAITAOF, which came with 7.2; %s", remedy)
	}
	if err == nil {
		l.awaitsDisk.Store(true)
	}
	return explain(err)
}

func isForbidden(err error) bool {
	return redis.HasErrorPrefix(err, "unknown command") || redis.HasErrorPrefix(err, "unknown subcommand") ||
		redis.HasErrorPrefix(err, "Unsupported CONFIG") || redis.IsPermissionError(err)
}
