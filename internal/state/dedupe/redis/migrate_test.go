//go:build cluster

package redis_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/batch"
	keystore "github.com/weir/weir/internal/state/dedupe/redis"
	"github.com/weir/weir/pkg/agent"
)

// startFormat1 returns a server with a backup that the last weir of format 1 made at start. Its numbered keys are:
//
//	0 to 1200      committed
//	1200 to 1220   committed, with a time 10 days ahead
//	2000 to 2020   purged, with a time 40 days ago
//	2100 to 2120   released
//	2200 to 2220   held by an open attempt
//	3000 to 3020   committed by the agent "other"
func startFormat1(t *testing.T) *local.Redis {
	server := startRedis(t)
	saved, err := os.Open("testdata/ledger-1")
	must(t, err)
	defer saved.Close()
	must(t, openFixture(t, server, at(server.Address)).ledger.Restore(t.Context(), saved))
	return server
}

func TestKeysOfFormat1MigrateWholeAfterACrashAtAnyPoint(t *testing.T) {
	t.Parallel()
	kvrocks := at(startKvrocks(t).Address)
	for name, crash := range map[string]struct {
		page           int
		stored, shared bool
	}{
		"before the first page":           {page: 1, shared: true},
		"between two pages":               {page: 2},
		"before a stored page is removed": {page: 2, stored: true, shared: true},
	} {
		t.Run(name, func(t *testing.T) {
			server := startFormat1(t)
			options := kvrocks
			if crash.shared {
				options = at(server.Address)
				options.Shared = true
			}
			doomed := openFixture(t, server, options)
			killed := errors.New("killed")
			page := 0
			err := doomed.ledger.MigrateKeys(t.Context(), func(ctx context.Context, entries []keystore.Entry) error {
				page++
				if page < crash.page || crash.stored {
					must(t, doomed.keys.Import(ctx, entries))
				}
				if page == crash.page {
					return killed
				}
				return nil
			})
			if !errors.Is(err, killed) {
				t.Fatalf("got %v", err)
			}

			f := openFixture(t, server, options)
			rival := make(chan error)
			go func() { rival <- doomed.ledger.MigrateKeys(t.Context(), doomed.keys.Import) }()
			must(t, errors.Join(f.ledger.MigrateKeys(t.Context(), f.keys.Import), <-rival))
			admin := at(server.Address).Client()
			defer admin.Close()
			if left := admin.Keys(t.Context(), "weir:#*").Val(); len(left) > 0 {
				t.Errorf("%d hashes are left in the ledger", len(left))
			}
			if admin.HExists(t.Context(), "weir:identity", "id").Val() {
				t.Error("a program of format 1 could still take steps")
			}
			f.expectFormat1()
		})
	}
}

func (f *fixture) expectFormat1() {
	attempt := f.begin()
	f.expect(attempt, numbered(0, 1220, start), agent.KeySeen)
	f.expect(attempt, numbered(2000, 2020, start.Add(-40*day)), agent.KeyTooOld)
	f.expect(attempt, numbered(2100, 2120, start), agent.KeyNew)
	f.expect(attempt, numbered(2200, 2220, start), agent.KeyBusy)
	f.expect(attempt, numbered(3000, 3020, start), agent.KeyNew)
	other := keySet
	other.Agent = "other"
	claims := numbered(3000, 3001, start)
	must(f, f.keys.ClaimKeys(f.Context(), attempt, other, claims))
	if claims[0].Verdict != agent.KeySeen {
		f.Errorf("the other agent's key has the verdict %d", claims[0].Verdict)
	}
	f.pass(batch.LeaseTime)
	f.expect(attempt, numbered(2200, 2220, start), agent.KeyNew)
	f.commit(attempt)

	f.pass(31 * day)
	f.keep(4000, 4001)
	f.expect(f.begin(), numbered(0, 1200, start), agent.KeyTooOld)
	f.expect(f.begin(), numbered(1200, 1220, start), agent.KeySeen)
	f.pass(10 * day)
	f.keep(4001, 4002)
	f.pass(4 * time.Hour)
	f.expect(f.begin(), numbered(4000, 4002, f.now()), agent.KeySeen) // any claim sweeps
	f.expect(f.begin(), numbered(4000, 4002, f.now()), agent.KeySeen)
	if got := f.stored(); got != 22 {
		f.Errorf("%d keys are stored, want the last 2 and the other agent's 20", got)
	}
}
