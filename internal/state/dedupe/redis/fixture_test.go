//go:build cluster

package redis_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/redisdb"
	"github.com/weir/weir/internal/ledger"
	ledgerredis "github.com/weir/weir/internal/ledger/redis"
	"github.com/weir/weir/internal/state/dedupe"
	keystore "github.com/weir/weir/internal/state/dedupe/redis"
	"github.com/weir/weir/pkg/agent"
)

const (
	scope = batch.Scope("calls@default")
	day   = 24 * time.Hour
)

var (
	start  = time.Date(2026, 3, 26, 12, 0, 0, 0, time.UTC)
	keySet = dedupe.Set{Agent: "dedupe", Window: 30 * day}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startRedis(t *testing.T, config ...string) *local.Redis {
	server, err := local.StartRedis(t.TempDir(), local.RedisOptions{Config: config})
	must(t, err)
	t.Cleanup(server.Kill)
	return server
}

func startKvrocks(t *testing.T, config ...string) *local.Kvrocks {
	server, err := local.StartKvrocks(t.TempDir(), config...)
	must(t, err)
	t.Cleanup(server.Kill)
	return server
}

func startCluster(t *testing.T) (*local.RedisCluster, keystore.Options) {
	cluster, err := local.StartRedisCluster(t.Context(), t.TempDir(), 3, local.RedisOptions{})
	must(t, err)
	t.Cleanup(cluster.Kill)
	return cluster, keystore.Options{Server: redisdb.Server{Addresses: cluster.Addresses()}, Cluster: true}
}

func at(address string) keystore.Options {
	return keystore.Options{Server: redisdb.Server{Addresses: []string{address}}}
}

// fixture is a ledger on a fake clock, and its key store.
type fixture struct {
	*testing.T
	ledger  *ledgerredis.Ledger
	keys    *keystore.Store
	elapsed *atomic.Int64
}

func newFixture(t *testing.T, options keystore.Options) *fixture {
	return openFixture(t, startRedis(t), options)
}

func openFixture(t *testing.T, server *local.Redis, options keystore.Options) *fixture {
	f := &fixture{T: t, elapsed: new(atomic.Int64)}
	f.ledger = openLedger(t, ledgerredis.Options{Server: at(server.Address).Server, Prefix: "weir", Now: f.now})
	return f.on(options)
}

func openLedger(t *testing.T, options ledgerredis.Options) *ledgerredis.Ledger {
	ldg, err := ledgerredis.Open(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { ldg.Close() })
	return ldg
}

// on returns the same ledger with another key store.
func (f *fixture) on(options keystore.Options) *fixture {
	options.Prefix = "weir"
	keys := keystore.New(options, f.ledger)
	f.Cleanup(func() { keys.Close() })
	return &fixture{f.T, f.ledger, keys, f.elapsed}
}

func (f *fixture) now() time.Time       { return start.Add(time.Duration(f.elapsed.Load())) }
func (f *fixture) pass(d time.Duration) { f.elapsed.Add(int64(d)) }

func (f *fixture) begin() agent.Attempt {
	f.Helper()
	part := batch.Part{Kind: batch.KindSources, Scope: scope, Collector: "disk", Source: agent.Source{Key: rand.Text()}}
	txns, err := f.ledger.Claim(f.Context(), []batch.Part{part}, nil)
	must(f, err)
	txns, err = f.ledger.Lease(f.Context(), "", txns[0].Attempt.TxnID)
	must(f, err)
	return txns[0].Attempt
}

func (f *fixture) commit(attempt agent.Attempt) {
	f.Helper()
	_, err := f.ledger.Commit(f.Context(), ledger.Commit{Attempt: attempt, Effects: batch.Effects{Done: true}})
	must(f, err)
}

// numbered returns the claims on the keys from one number up to another, for records of a time.
func numbered(from, to int, at time.Time) (claims []agent.KeyClaim) {
	for key := from; key < to; key++ {
		sum := sha256.Sum256(fmt.Append(nil, key))
		claims = append(claims, agent.KeyClaim{Key: [16]byte(sum[:]), Time: at, Slice: int32(key / 1000)})
	}
	return claims
}

func (f *fixture) expect(attempt agent.Attempt, claims []agent.KeyClaim, want agent.Verdict) {
	f.Helper()
	must(f, f.keys.ClaimKeys(f.Context(), attempt, keySet, claims))
	for i, claim := range claims {
		if claim.Verdict != want {
			f.Fatalf("claim %d has the verdict %d, want %d", i, claim.Verdict, want)
		}
	}
}

// keep commits a batch of new keys.
func (f *fixture) keep(from, to int) {
	f.Helper()
	attempt := f.begin()
	f.expect(attempt, numbered(from, to, f.now()), agent.KeyNew)
	f.commit(attempt)
}

// stored counts the keys in a key store of one server, whoever owns them.
func (f *fixture) stored() (count int64) {
	f.Helper()
	names, err := f.keys.Client().Keys(f.Context(), "weir:dup:"+f.ledger.ID()[:8]+"*[0-9]").Result()
	must(f, err)
	for _, name := range names {
		count += f.keys.Client().ZCard(f.Context(), name).Val()
	}
	return count
}

func freePort(t *testing.T) string {
	address, err := local.FreeAddress()
	must(t, err)
	_, port, err := net.SplitHostPort(address)
	must(t, err)
	return port
}
