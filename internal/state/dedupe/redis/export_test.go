//go:build cluster

package redis

import "github.com/redis/go-redis/v9"

func (s *Store) Client() redis.UniversalClient { return s.client }
