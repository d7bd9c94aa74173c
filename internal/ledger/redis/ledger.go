// Package redis is the ledger of a cluster. Each step is one call of a Lua script,
// which the folder lua holds, with the layout of the keys.
package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/redisdb"
	"github.com/weir/weir/internal/ledger"
)

// format is the version of the layout of the keys.
const format = 2

// TxnIDs have 15 digits, so they are exact in JSON and Lua.
const firstTxnID = 100_000 * ledger.TxnIDSpan

// Options says how to reach a Redis.
type Options struct {
	redisdb.Server
	// Replicas is how many replicas must have a step before it counts. If it is nil, all must.
	Replicas *int
	// Durable is the word of the operator that a server which hides its settings keeps all that it acknowledges.
	Durable bool
	// Prefix starts every key.
	Prefix string
	// Now replaces the server's clock, if it is set.
	Now func() time.Time
}

// Ledger implements [ledger.Ledger].
type Ledger struct {
	client  *redis.Client
	options Options
	id      string
	notices notices
	// replicas is how many a step waits for. Unless that is set, the script keeps it right.
	replicas atomic.Int64
	// awaitsDisk means that the server may answer before it has synced, so each step asks it to.
	awaitsDisk atomic.Bool
}

// Open connects, refuses a server that could forget, and makes a ledger if there is none.
func Open(ctx context.Context, options Options) (*Ledger, error) {
	options.Prefix += ":"
	l := &Ledger{client: options.Client(), options: options}
	err := l.Check(ctx)
	if err == nil {
		err = l.identify(ctx)
	}
	if err == nil {
		err = l.useSetReplicas(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// identifyScript makes a ledger if there is none, and begins the migration of one of format 1. A program
// of that format looks for the field id at each step, so it stops once the field has its new name.
var identifyScript = redis.NewScript(`
local key, id, format, lastTxn = KEYS[1], unpack(ARGV)
if redis.call('HEXISTS', key, 'format') == 0 then
  redis.call('HSET', key, 'ledger', id, 'format', format, 'last_txn', lastTxn)
elseif redis.call('HGET', key, 'format') == '1' then
  redis.call('HSET', key, 'ledger', redis.call('HGET', key, 'id'), 'format', format, 'migrating', 1)
  redis.call('HDEL', key, 'id')
end
return {redis.call('HGET', key, 'format') or '', redis.call('HGET', key, 'ledger') or ''}`)

func (l *Ledger) identify(ctx context.Context) error {
	lastTxnID := firstTxnID + mathrand.Int64N(800_000)*ledger.TxnIDSpan
	stored, err := identifyScript.Eval(ctx, l.client, []string{l.options.Prefix + "identity"}, rand.Text(), format, lastTxnID).StringSlice()
	if err != nil {
		return explain(err)
	}
	if stored[0] != strconv.Itoa(format) {
		return fmt.Errorf("the ledger in Redis has format %s, but this weir knows only %d; upgrade weir", stored[0], format)
	}
	l.id = stored[1]
	return nil
}

// Close closes the connections.
func (l *Ledger) Close() error {
	l.notices.close()
	return l.client.Close()
}

// Identity implements [ledger.Ledger].
func (l *Ledger) Identity(ctx context.Context) (ledger.Identity, error) {
	last, err := l.step(ctx, "identity").Int64()
	return ledger.Identity{ID: l.id, LastTxnID: last}, err
}

// SkipTo implements [ledger.Ledger].
func (l *Ledger) SkipTo(ctx context.Context, lastTxnID int64) error {
	return l.step(ctx, "skipTo", lastTxnID).Err()
}

// DeclareState implements [ledger.Ledger].
func (l *Ledger) DeclareState(ctx context.Context, scope batch.Scope, meanings map[string]string, force bool) error {
	args := []any{string(scope), force}
	for name, meaning := range meanings {
		args = append(args, name, meaning)
	}
	changed, err := l.step(ctx, "declareState", args...).StringSlice()
	if err != nil || len(changed) == 0 {
		return err
	}
	return &ledger.StateChangeError{Agent: changed[0], Was: changed[1], Now: meanings[changed[0]]}
}

// Agents implements [ledger.Ledger].
func (l *Ledger) Agents(ctx context.Context, scope batch.Scope) ([]string, error) {
	agents, err := l.step(ctx, "agents", string(scope)).StringSlice()
	slices.Sort(agents)
	return agents, err
}

// SetStatus implements the store of package status.
func (l *Ledger) SetStatus(ctx context.Context, key string, status []byte, life time.Duration) error {
	return l.step(ctx, "post", key, status, life.Milliseconds()).Err()
}

// Statuses implements the store of package status.
func (l *Ledger) Statuses(ctx context.Context, prefix string) (map[string][]byte, error) {
	flat, err := l.step(ctx, "notices", prefix).StringSlice()
	all := map[string][]byte{}
	for pair := range slices.Chunk(flat, 2) {
		all[pair[0]] = []byte(pair[1])
	}
	return all, err
}
