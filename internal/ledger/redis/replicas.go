package redis

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const replicaTimeout = 2 * time.Second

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

// send returns a reply only once so many replicas have all that it tells of.
func (l *Ledger) send(ctx context.Context, eval evaluator, replicas int64, args []any) *redis.Cmd {
	if replicas == 0 {
		return eval(ctx, l.client, nil, args...)
	}
	// WAIT must follow on the same connection.
	pipe := l.client.Pipeline()
	reply := eval(ctx, pipe, nil, args...)
	wait := pipe.Do(ctx, "wait", replicas, replicaTimeout.Milliseconds())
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
	return reply
}
