package redis

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/ledger"
)

const replicaTimeout = 2 * time.Second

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

// step runs one step of the script.
func (l *Ledger) step(ctx context.Context, name string, args ...any) *redis.Cmd {
	var now int64
	if l.options.Now != nil {
		now = l.options.Now().UnixMilli()
	}
	args = append([]any{l.options.Prefix, l.id, name, now, ledger.LeaseTime.Milliseconds(), l.options.Replicas > 0}, args...)
	reply := l.send(ctx, script.EvalSha, args)
	if redis.HasErrorPrefix(reply.Err(), "NOSCRIPT") || errors.Is(reply.Err(), redis.ErrNoScript) {
		reply = l.send(ctx, script.Eval, args)
	}
	reply.SetErr(explain(reply.Err()))
	return reply
}

func (l *Ledger) send(ctx context.Context, eval func(context.Context, redis.Scripter, []string, ...any) *redis.Cmd, args []any) *redis.Cmd {
	if l.options.Replicas == 0 {
		return eval(ctx, l.client, nil, args...)
	}
	// WAIT must follow on the same connection.
	pipe := l.client.Pipeline()
	reply := eval(ctx, pipe, nil, args...)
	wait := pipe.Do(ctx, "wait", l.options.Replicas, replicaTimeout.Milliseconds())
	_, _ = pipe.Exec(ctx) // each command has its own error
	if replicas, err := wait.Int(); err != nil {
		reply.SetErr(err)
	} else if replicas < l.options.Replicas {
		reply.SetErr(fmt.Errorf("%d replicas have answered, but %d must", replicas, l.options.Replicas))
	}
	return reply
}
