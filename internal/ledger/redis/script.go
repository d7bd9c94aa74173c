package redis

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/redisdb"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/state/keyed"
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

var refusals = map[string]error{
	"missing": ledger.ErrNotFound, "no chunk": keyed.ErrNoChunk, "busy": ledger.ErrBusy, "stale": ledger.ErrStale, "fenced": batch.ErrFenced,
	"aborted": ledger.ErrAborted, "closed": ledger.ErrClosed, "full": ledger.ErrFull, "emptied": ledger.ErrReplaced,
	"flushing": keyed.ErrFlushing, "changed": keyed.ErrChanged,
	"stamp lost": retry.Transient(errors.New("a write to the key store came too late, or a failover has undone it")),
}

// explain turns an error of the client into one of the ledger.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if reason, refused := strings.CutPrefix(err.Error(), "WEIR "); refused && refusals[reason] != nil {
		return refusals[reason]
	}
	return redisdb.Explain("redis", err)
}
