//go:build cluster

package redis_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger/ledgertest"
	ledgerredis "github.com/weir/weir/internal/ledger/redis"
	"github.com/weir/weir/internal/state/dedupe"
	keystore "github.com/weir/weir/internal/state/dedupe/redis"
	"github.com/weir/weir/pkg/agent"
)

// twice sends each pipeline again, as if its answer had been lost.
type twice struct{}

func (twice) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (twice) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (twice) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		_ = next(ctx, cmds)
		return next(ctx, cmds)
	}
}

type withKeys struct {
	*ledgerredis.Ledger
	dedupe.Store
}

func conform(t *testing.T, options keystore.Options, hooks ...redis.Hook) {
	server := startRedis(t)
	ledgertest.Run(t, func(t *testing.T, now func() time.Time) func() ledgertest.Ledger {
		options := options
		options.Prefix = rand.Text()
		return func() ledgertest.Ledger {
			ldg := openLedger(t, ledgerredis.Options{Server: at(server.Address).Server, Prefix: options.Prefix, Now: now})
			keys := keystore.New(options, ldg)
			t.Cleanup(func() { keys.Close() })
			must(t, keys.Check(t.Context()))
			for _, hook := range hooks {
				keys.Client().AddHook(hook)
			}
			return withKeys{ldg, keys}
		}
	})
}

func TestConformanceOnKvrocks(t *testing.T) {
	t.Parallel()
	conform(t, at(startKvrocks(t).Address))
}

func TestConformanceOnAClusterWithEachCommandSentTwice(t *testing.T) {
	t.Parallel()
	_, options := startCluster(t)
	conform(t, options, twice{})
}

func TestKeysThatNoLongerCountAreRemoved(t *testing.T) {
	t.Parallel()
	f := newFixture(t, at(startRedis(t).Address))
	expectStored := func(want int64) {
		t.Helper()
		f.pass(4 * time.Hour)
		f.expect(f.begin(), numbered(5000, 5001, start), agent.KeySeen) // any claim sweeps
		if got := f.stored(); got != want {
			t.Fatalf("%d keys are stored, want %d", got, want)
		}
	}
	f.keep(0, 1500)
	f.pass(20 * day)
	f.keep(1500, 1600) // which keeps the second slice
	f.keep(5000, 5001)
	lost := f.begin()
	f.expect(lost, numbered(1600, 1700, start), agent.KeyNew)
	must(t, f.ledger.Release(t.Context(), lost, nil))
	expectStored(1601)

	f.pass(11 * day)
	f.keep(5001, 5002)
	expectStored(102)
	f.expect(f.begin(), numbered(1500, 1600, start), agent.KeySeen)
	f.expect(f.begin(), numbered(0, 1500, start), agent.KeyTooOld)
}

// purging has the window of all keys pass between the two steps of a round.
type purging struct {
	*ledgerredis.Ledger
	purge func()
}

func (p purging) BeginRound(ctx context.Context, attempt agent.Attempt, set dedupe.Set, spans []keystore.Span) (keystore.Round, error) {
	defer p.purge()
	return p.Ledger.BeginRound(ctx, attempt, set, spans)
}

func TestAKeyThatIsPurgedDuringARoundIsNeverNew(t *testing.T) {
	t.Parallel()
	options := at(startRedis(t).Address)
	options.Prefix = "weir"
	f := newFixture(t, options)
	f.keep(0, 10)
	f.pass(31 * day)
	keys := keystore.New(options, purging{f.ledger, func() {
		purger := f.begin()
		f.expect(purger, nil, agent.KeyNew)
		f.commit(purger)
		must(t, f.keys.Client().Unlink(t.Context(), f.keys.Client().Keys(t.Context(), "weir:dup:*[0-9]").Val()...).Err())
	}})
	defer keys.Close()
	if err := keys.ClaimKeys(t.Context(), f.begin(), keySet, numbered(0, 10, start)); !retry.IsTransient(err) {
		t.Errorf("got %v", err)
	}
}

func TestABackupFromRedisIsRestoredToKvrocksAndBack(t *testing.T) {
	t.Parallel()
	onRedis := newFixture(t, at(startRedis(t).Address))
	onRedis.keep(0, 5000)
	onRedis.expect(onRedis.begin(), numbered(5000, 5100, start), agent.KeyNew)
	onKvrocks := onRedis.on(at(startKvrocks(t).Address))
	for _, way := range [][2]*fixture{{onRedis, onKvrocks}, {onKvrocks, onRedis}} {
		from, to := way[0], way[1]
		var backup bytes.Buffer
		must(t, from.keys.Backup(t.Context(), &backup))
		must(t, from.keys.Empty(t.Context()))
		if left := from.keys.Client().Keys(t.Context(), "*").Val(); len(left) > 0 {
			t.Errorf("emptying has left %q", left)
		}
		to.expectRefused("")
		must(t, to.keys.Restore(t.Context(), &backup))
		must(t, to.keys.Check(t.Context()))
		to.expect(to.begin(), numbered(0, 5000, start), agent.KeySeen)
		to.expect(to.begin(), numbered(5000, 5100, start), agent.KeyBusy)
	}
}

func TestAServerThatCanForgetKeysIsRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	master := startRedis(t)
	replica, err := master.StartReplica(t.TempDir())
	must(t, err)
	defer replica.Kill()
	hidden := at(startRedis(t, `rename-command CONFIG ""`).Address)
	f := newFixture(t, hidden)
	for remedy, options := range map[string]keystore.Options{
		`put "appendfsync always" in redis.conf`:               at(startRedis(t, "appendfsync everysec").Address),
		`put "rocksdb.write_options.sync yes" in kvrocks.conf`: at(startKvrocks(t, "rocksdb.write_options.sync no").Address),
		"set WEIR_KEYS_REPLICAS":                               at(master.Address),
		"set WEIR_KEYS_DURABLE=true":                           hidden,
		"set WEIR_KEYS_CLUSTER=true":                           at(startRedis(t, "cluster-enabled yes", "cluster-port "+freePort(t)).Address),
	} {
		if err := f.on(options).keys.Check(t.Context()); err == nil || retry.IsTransient(err) || !strings.Contains(err.Error(), remedy) {
			t.Errorf("got %v, want %s", err, remedy)
		}
	}
	hidden.Durable = true
	must(t, f.on(hidden).keys.Check(t.Context()))
}
