//go:build cluster

package redis_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	keystore "github.com/weir/weir/internal/state/dedupe/redis"
	"github.com/weir/weir/pkg/agent"
)

// outlast tries until there is no transient error, and returns any other.
func (f *fixture) outlast(try func() error) error {
	ctx, cancel := context.WithTimeout(f.Context(), 2*time.Minute)
	defer cancel()
	return retry.Every(ctx, 50*time.Millisecond, try)
}

// expectRefused tries several times, since no try may hide the loss from the next.
func (f *fixture) expectRefused(address string) {
	f.Helper()
	check := func() error { return f.keys.Check(f.Context()) }
	claim := func() error { return f.keys.ClaimKeys(f.Context(), f.begin(), keySet, numbered(90_000, 91_000, start)) }
	for _, try := range []func() error{check, claim, claim, check} {
		if err := f.outlast(try); !errors.Is(err, keystore.ErrBehind) || !strings.Contains(err.Error(), address) {
			f.Fatalf("got %v, want a refusal of %s", err, address)
		}
	}
}

func TestAShardThatIsBehindIsRefusedUntilItHasItsFiles(t *testing.T) {
	t.Parallel()
	cluster, options := startCluster(t)
	f := newFixture(t, options)
	shard := cluster.Shards[1]
	older, newer := filepath.Join(t.TempDir(), "older"), filepath.Join(t.TempDir(), "newer")
	check := func() error { return f.keys.Check(t.Context()) }
	f.keep(0, 1000)
	must(t, shard.Save(older))
	must(t, shard.Start())
	must(t, f.outlast(check))
	f.keepAmidFaults(1000, 2000)
	must(t, shard.Save(newer))

	must(t, shard.Load(older))
	f.expectRefused(shard.Address)
	must(t, shard.Load(newer))
	must(t, f.outlast(check))
	f.expect(f.begin(), numbered(0, 2000, start), agent.KeySeen)
}

func TestAnEmptiedKeyStoreIsRefusedUntilTheLossIsAccepted(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	f := newFixture(t, at(server.Address))
	f.keep(0, 1000)
	must(t, f.keys.Client().FlushAll(t.Context()).Err())
	f.expectRefused(server.Address)
	must(t, f.keys.AcceptLoss(t.Context()))
	must(t, f.keys.Check(t.Context()))
	f.keep(0, 1000)
}

func TestAWriteThatAFailoverOfTheLedgersServerHasUndoneFailsOnlyItsAttempt(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	// The keys go to a master that the ledger has left.
	deposed := at(startRedis(t).Address)
	deposed.Shared = true
	f := openFixture(t, server, deposed)
	if err := f.keys.ClaimKeys(t.Context(), f.begin(), keySet, numbered(0, 100, start)); !retry.IsTransient(err) {
		t.Errorf("got %v", err)
	}
	f.on(at(server.Address)).keep(0, 100)
}

// keepAmidFaults does as a processor does, which gives up an attempt at a transient error. It returns the keys that
// were new. Those that another attempt holds are tried again.
func (f *fixture) keepAmidFaults(from, to int) (won [][16]byte) {
	claims := numbered(from, to, start)
	err := f.outlast(func() error {
		attempt := f.begin()
		if err := f.keys.ClaimKeys(f.Context(), attempt, keySet, claims); err != nil {
			return errors.Join(err, f.ledger.Release(f.Context(), attempt, nil))
		}
		if _, err := f.ledger.Commit(f.Context(), ledger.Commit{Attempt: attempt, Effects: batch.Effects{Done: true}}); err != nil {
			return err
		}
		var busy []agent.KeyClaim
		for _, claim := range claims {
			switch claim.Verdict {
			case agent.KeyNew:
				won = append(won, claim.Key)
			case agent.KeyBusy:
				busy = append(busy, claim)
			}
		}
		claims = busy
		if len(busy) > 0 {
			return retry.Transient(errors.New("some keys are busy"))
		}
		return nil
	})
	if err != nil {
		f.Error(err)
	}
	return won
}

// contendAmid has two workers claim the same keys before, during and after a fault. Each key must be new once.
func (f *fixture) contendAmid(fault func()) {
	const step = 300
	wins := map[[16]byte]int{}
	var mu sync.Mutex
	from := 0
	contend := func() {
		var workers sync.WaitGroup
		for range 2 {
			workers.Go(func() {
				won := f.keepAmidFaults(from, from+step)
				mu.Lock()
				defer mu.Unlock()
				for _, key := range won {
					wins[key]++
				}
			})
		}
		workers.Wait()
		from += step
	}
	contend()
	ctx, stop := context.WithCancel(f.Context())
	var working sync.WaitGroup
	working.Go(func() {
		for ctx.Err() == nil {
			contend()
		}
	})
	fault()
	stop()
	working.Wait()
	contend()

	if again := f.keepAmidFaults(0, from); len(again) > 0 {
		f.Errorf("%d keys have been lost", len(again))
	}
	for i, claim := range numbered(0, from, start) {
		if wins[claim.Key] != 1 {
			f.Fatalf("key %d was new %d times", i, wins[claim.Key])
		}
	}
	must(f, f.outlast(func() error { return f.keys.Check(f.Context()) }))
}

func TestEachKeyIsNewOnceThroughAResharding(t *testing.T) {
	t.Parallel()
	cluster, options := startCluster(t)
	newFixture(t, options).contendAmid(func() {
		if moved, err := cluster.Reshard(t.Context(), cluster.Shards[0], cluster.Shards[2]); err != nil || moved != 8 {
			t.Errorf("%d lanes of 24 have moved from one shard of three: %v", moved, err)
		}
	})
}

func TestEachKeyIsNewOnceThroughTheDeathOfAShardsMaster(t *testing.T) {
	t.Parallel()
	cluster, options := startCluster(t)
	for _, shard := range cluster.Shards {
		_, err := cluster.AddReplica(t.Context(), shard)
		must(t, err)
	}
	options.Replicas = new(1)
	f := newFixture(t, options)
	f.contendAmid(func() {
		master := cluster.Shards[1]
		master.Kill()
		err := f.outlast(func() error {
			err := f.keys.ClaimKeys(t.Context(), f.begin(), keySet, numbered(-1000, -800, start))
			if err != nil && strings.Contains(err.Error(), "0 replicas of the key store") {
				return nil // the replica has been promoted, and is alone
			}
			return errors.Join(retry.Transient(errors.New("no write has waited for a replica")), err)
		})
		if err := errors.Join(err, master.Start()); err != nil {
			t.Error(err)
		}
	})
}
