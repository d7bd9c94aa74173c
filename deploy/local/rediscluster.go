package local

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const clusterSlots = 16384

// RedisCluster is masters with equal shares of the slots, and any replicas that were added.
type RedisCluster struct {
	Shards []*Redis

	dir     string
	options RedisOptions
	// busPorts holds the port on which each node talks to the others.
	busPorts map[*Redis]string
}

// StartRedisCluster starts an empty cluster in new folders of dir. It fails over after a second.
func StartRedisCluster(ctx context.Context, dir string, shards int, options RedisOptions) (*RedisCluster, error) {
	c := &RedisCluster{dir: dir, options: options, busPorts: map[*Redis]string{}}
	for i := range shards {
		node, err := c.startNode(ctx)
		if err == nil {
			c.Shards = append(c.Shards, node)
			err = node.do(ctx, "cluster", "addslotsrange", i*clusterSlots/shards, (i+1)*clusterSlots/shards-1).Err()
		}
		if err != nil {
			c.Kill()
			return nil, fmt.Errorf("start a Redis Cluster: %w", err)
		}
	}
	for _, node := range c.Shards {
		if err := node.awaitReply(ctx, "cluster_state:ok", "cluster", "info"); err != nil {
			c.Kill()
			return nil, err
		}
	}
	return c, nil
}

// startNode starts one that has no slots, and has it meet the shards.
func (c *RedisCluster) startNode(ctx context.Context) (*Redis, error) {
	bus, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	options := c.options
	options.Config = append([]string{"cluster-enabled yes", "cluster-port " + portOf(bus), "cluster-node-timeout 1000"}, options.Config...)
	node, err := StartRedis(c.dir, options)
	if err != nil {
		return nil, err
	}
	c.busPorts[node] = portOf(bus)
	for _, other := range c.Shards {
		err = errors.Join(err, node.do(ctx, "cluster", "meet", "127.0.0.1", portOf(other.Address), c.busPorts[other]).Err())
	}
	return node, err
}

// AddReplica starts a replica of a shard, and waits until it has caught up and all shards know of it.
func (c *RedisCluster) AddReplica(ctx context.Context, shard *Redis) (*Redis, error) {
	replica, err := c.startNode(ctx)
	if err != nil {
		return nil, err
	}
	id := shard.nodeID(ctx)
	err = errors.Join(replica.awaitReply(ctx, "OK", "cluster", "replicate", id), replica.awaitReply(ctx, "master_link_status:up", "info", "replication"))
	for _, other := range c.Shards {
		err = errors.Join(err, other.awaitReply(ctx, "slave "+id, "cluster", "nodes"))
	}
	return replica, err
}

// Addresses returns those of the shards.
func (c *RedisCluster) Addresses() (addresses []string) {
	for _, shard := range c.Shards {
		addresses = append(addresses, shard.Address)
	}
	return addresses
}

// Reshard moves each slot that has keys from one shard to another, a key at a time, and returns how many it has moved.
func (c *RedisCluster) Reshard(ctx context.Context, from, to *Redis) (moved int, _ error) {
	for ; ; moved++ {
		key, err := from.do(ctx, "randomkey").Text()
		if errors.Is(err, redis.Nil) {
			return moved, nil
		}
		if err == nil {
			err = c.moveSlot(ctx, from.do(ctx, "cluster", "keyslot", key).Val(), from, to)
		}
		if err != nil {
			return moved, fmt.Errorf("reshard: %w", err)
		}
	}
}

func (c *RedisCluster) moveSlot(ctx context.Context, slot any, from, to *Redis) error {
	err := errors.Join(
		to.do(ctx, "cluster", "setslot", slot, "importing", from.nodeID(ctx)).Err(),
		from.do(ctx, "cluster", "setslot", slot, "migrating", to.nodeID(ctx)).Err())
	for err == nil {
		var keys []string
		keys, err = from.do(ctx, "cluster", "getkeysinslot", slot, 1).StringSlice()
		if len(keys) == 0 {
			break
		}
		migrate := []any{"migrate", "127.0.0.1", portOf(to.Address), keys[0], 0, 10_000}
		if to.Password() != "" {
			migrate = append(migrate, "auth", to.Password())
		}
		err = from.do(ctx, migrate...).Err()
	}
	if err != nil {
		return err
	}
	return errors.Join(
		to.do(ctx, "cluster", "setslot", slot, "node", to.nodeID(ctx)).Err(),
		from.do(ctx, "cluster", "setslot", slot, "node", to.nodeID(ctx)).Err())
}

// Kill ends every node at once.
func (c *RedisCluster) Kill() {
	for node := range c.busPorts {
		node.Kill()
	}
}

func (r *Redis) do(ctx context.Context, args ...any) *redis.Cmd {
	client := redis.NewClient(&redis.Options{Addr: r.Address, Password: r.Password(), Protocol: 2})
	defer client.Close()
	return client.Do(ctx, args...)
}

// nodeID returns nothing if the node does not answer, which the command that needs it then reports.
func (r *Redis) nodeID(ctx context.Context) string {
	id, _ := r.do(ctx, "cluster", "myid").Text()
	return id
}

// awaitReply sends a command until its reply holds a text.
func (r *Redis) awaitReply(ctx context.Context, text string, args ...any) error {
	for deadline := time.Now().Add(hangTimeout); ; time.Sleep(50 * time.Millisecond) {
		reply, err := r.do(ctx, args...).Text()
		if strings.Contains(reply, text) {
			return nil
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("%s answers %v with %q", r.Address, args, reply), err)
		}
	}
}
