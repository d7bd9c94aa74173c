package redis

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/infra/redisdb"
)

// diskTimeout allows for a server that syncs once a second, and puts that off while its disk is busy.
const diskTimeout = 3 * time.Second

// replicasField of the identity holds the most replicas that the ledger has had at once.
const replicasField = "replicas"

// leastReplicas is the argument from which the script finds out how many replicas a step
// needs, or empty if that is set. Sentinel is there to fail over, so it implies one.
func (o Options) leastReplicas() string {
	switch {
	case o.Replicas != nil:
		return ""
	case o.Master != "":
		return "1"
	}
	return "0"
}

// useSetReplicas also forgets what has been counted, which is the way to give up a replica for good.
func (l *Ledger) useSetReplicas(ctx context.Context) error {
	if l.options.Replicas == nil {
		return nil
	}
	l.replicas.Store(int64(*l.options.Replicas))
	return explain(l.client.HDel(ctx, l.options.Prefix+"identity", replicasField).Err())
}

// recounted returns the number of replicas for which the script wants its step sent again.
func recounted(reply *redis.Cmd) (replicas int64, again bool) {
	if reply.Err() == nil {
		return 0, false
	}
	count, again := strings.CutPrefix(reply.Err().Error(), "WEIR replicas ")
	replicas, err := strconv.ParseInt(count, 10, 64)
	return replicas, again && err == nil
}

// send returns a reply only once so many replicas, and the disk, have all that it tells of.
func (l *Ledger) send(ctx context.Context, eval evaluator, replicas int64, args []any) *redis.Cmd {
	awaitsDisk := l.awaitsDisk.Load()
	if replicas == 0 && !awaitsDisk {
		return eval(ctx, l.client, nil, args...)
	}
	// WAIT must follow on the same connection.
	pipe := l.client.Pipeline()
	reply := eval(ctx, pipe, nil, args...)
	wait := pipe.Do(ctx, "wait", replicas, redisdb.ReplicaTimeout.Milliseconds())
	var marked *redis.IntCmd
	var synced *redis.Cmd
	if awaitsDisk {
		// WAITAOF covers only what came before this connection's last write.
		marked = pipe.HIncrBy(ctx, l.options.Prefix+"identity", "steps", 1)
		synced = pipe.Do(ctx, "waitaof", 1, 0, diskTimeout.Milliseconds())
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	if _, again := recounted(reply); again || lacksScript(reply) {
		return reply
	}
	answered, err := wait.Int64()
	if err != nil {
		reply.SetErr(err)
	} else if answered < replicas {
		reply.SetErr(fmt.Errorf("%d replicas have answered, but %d must, or a failover could lose a commit; "+
			"bring back what is missing or, if it is gone for good, set WEIR_REDIS_REPLICAS=%[1]d", answered, replicas))
	}
	if awaitsDisk {
		if err := cmp.Or(marked.Err(), checkSynced(synced)); err != nil {
			reply.SetErr(err)
		}
	}
	return reply
}

func checkSynced(synced *redis.Cmd) error {
	counts, err := synced.Int64Slice()
	if err == nil && counts[0] == 0 {
		err = fmt.Errorf("its append-only file has not been synced within %v", diskTimeout)
	}
	return err
}
