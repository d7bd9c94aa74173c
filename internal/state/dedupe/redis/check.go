package redis

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/infra/redisdb"
)

// Check refuses a key store of which any shard could lose keys, or has lost some.
func (s *Store) Check(ctx context.Context) error {
	if err := s.checkServers(ctx); err != nil {
		return err
	}
	stamps, err := s.ledger.Stamps(ctx)
	if err != nil {
		return err
	}
	pipe := s.client.Pipeline()
	search := s.seek(ctx, pipe, stamps, allLanes)
	if err := exec(ctx, pipe); err != nil {
		return err
	}
	return s.requireFound(ctx, search)
}

func (s *Store) checkServers(ctx context.Context) error {
	if s.options.Shared {
		return nil
	}
	masters, err := s.mastersOf(ctx, allLanes)
	if err != nil {
		return err
	}
	for master := range masters {
		if err := s.checkServer(ctx, master); err != nil {
			return fmt.Errorf("check the key store at %s: %w", s.addressOf(master), err)
		}
	}
	return nil
}

func (s *Store) checkServer(ctx context.Context, master *redis.Client) error {
	info := master.InfoMap(ctx)
	replicas := info.Item("Replication", "connected_slaves")
	switch {
	case info.Err() != nil:
		return redisdb.Explain("INFO", info.Err())
	case info.Item("Cluster", "cluster_enabled") == "1" && !s.options.Cluster:
		return errors.New("it is a node of a cluster; set WEIR_KEYS_CLUSTER=true")
	case s.options.Replicas == nil && (s.options.Master != "" || replicas != "" && replicas != "0"):
		return errors.New("it has replicas, and a failover to one that is behind would lose keys; " +
			"set WEIR_KEYS_REPLICAS to how many must have each write")
	}
	safety := redisdb.Redis
	if info.Item("Server", "kvrocks_version") != "" {
		safety = redisdb.Kvrocks
	}
	err := safety.Check(ctx, master)
	if !errors.Is(err, redisdb.ErrHidden) {
		return err
	}
	if !s.options.Durable {
		return fmt.Errorf("%w; let weir's user run CONFIG GET or, if it keeps every write that it has acknowledged, set WEIR_KEYS_DURABLE=true", err)
	}
	if policy := info.Item("Memory", "maxmemory_policy"); policy != "" {
		return safety.Compare(redisdb.NoEviction, policy)
	}
	return nil
}
