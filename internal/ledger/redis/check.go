package redis

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/infra/redisdb"
)

// Check refuses a server whose settings let it lose part of the ledger.
func (l *Ledger) Check(ctx context.Context) error {
	err := redisdb.Redis.Check(ctx, l.client)
	if errors.Is(err, redisdb.ErrHidden) {
		err = l.checkManaged(ctx)
	}
	if err != nil || l.options.Replicas != nil {
		return err
	}
	err = l.client.Info(ctx, "replication").Err()
	if redisdb.IsForbidden(err) {
		return fmt.Errorf("cannot tell how many replicas Redis has: %w; let weir's user run INFO, or set WEIR_REDIS_REPLICAS to their number", err)
	}
	return explain(err)
}

// checkManaged goes by INFO, which tells all but when the log is synced. So each step is to wait for that.
func (l *Ledger) checkManaged(ctx context.Context) error {
	const remedy = "let weir's user run CONFIG GET or, if the provider keeps every write that it has acknowledged, set WEIR_REDIS_DURABLE=true"
	info := l.client.InfoMap(ctx)
	policy := info.Item("Memory", "maxmemory_policy")
	switch err := info.Err(); {
	case err != nil && !redisdb.IsForbidden(err):
		return explain(err)
	case policy == "":
		return errors.New("cannot tell whether Redis evicts keys; let weir's user run CONFIG GET or INFO")
	case policy != redisdb.NoEviction.Value || l.options.Durable:
		return redisdb.Redis.Compare(redisdb.NoEviction, policy)
	case info.Item("Persistence", "aof_enabled") != "1":
		return fmt.Errorf("this Redis can %s, since it has no append-only file; turn that on or, if the provider keeps "+
			"every such write by other means, set WEIR_REDIS_DURABLE=true", redisdb.Forgets)
	}
	err := l.client.Do(ctx, "waitaof", 0, 0, 1).Err()
	if redisdb.IsForbidden(err) {
		return fmt.Errorf("cannot tell whether Redis keeps what it is given, since it refuses both CONFIG and WAITAOF, which came with 7.2; %s", remedy)
	}
	if err == nil {
		l.awaitsDisk.Store(true)
	}
	return explain(err)
}
