package redis

import (
	"context"
	"embed"
	"errors"
	"io/fs"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/batch"
)

//go:embed lua
var lua embed.FS

var script = func() *redis.Script {
	var source []byte
	names, _ := fs.Glob(lua, "lua/*.lua") // what is embedded can be read
	for _, name := range names {
		part, _ := lua.ReadFile(name)
		source = append(source, part...)
	}
	return redis.NewScript(string(source))
}()

type evaluator func(context.Context, redis.Scripter, []string, ...any) *redis.Cmd

// step runs one step of the script.
func (l *Ledger) step(ctx context.Context, name string, args ...any) *redis.Cmd {
	for {
		reply := l.try(ctx, name, l.replicas.Load(), args)
		replicas, again := recounted(reply)
		if !again {
			reply.SetErr(explain(reply.Err()))
			return reply
		}
		l.replicas.Store(replicas)
	}
}

func (l *Ledger) try(ctx context.Context, name string, replicas int64, args []any) *redis.Cmd {
	var now int64
	if l.options.Now != nil {
		now = l.options.Now().UnixMilli()
	}
	args = append([]any{l.options.Prefix, l.id, name, now, batch.LeaseTime.Milliseconds(), replicas, l.options.leastReplicas()}, args...)
	reply := l.send(ctx, script.EvalSha, replicas, args)
	if lacksScript(reply) {
		reply = l.send(ctx, script.Eval, replicas, args)
	}
	return reply
}

func lacksScript(reply *redis.Cmd) bool {
	return redis.HasErrorPrefix(reply.Err(), "NOSCRIPT") || errors.Is(reply.Err(), redis.ErrNoScript)
}
