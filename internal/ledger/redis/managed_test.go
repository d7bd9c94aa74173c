//go:build cluster

package redis

import (
	"errors"
	"strings"
	"testing"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
)

// refusalsOfConfig are the two ways in which a provider takes the command away.
var refusalsOfConfig = []string{`rename-command CONFIG ""`, "user default on nopass ~* &* +@all -config"}

func TestAManagedServerIsAskedToSyncEachStep(t *testing.T) {
	t.Parallel()
	for _, refusal := range refusalsOfConfig {
		server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{Recent: true, Config: []string{refusal, "appendfsync everysec"}}))
		ldg := open(t, Options{Server: serverAt(server.Address), Prefix: "weir"})
		must(t, ldg.LimitQueue(t.Context(), "calls@default", 1))
		if _, err := ldg.Txn(t.Context(), 1); !errors.Is(err, ledger.ErrNotFound) {
			t.Errorf("%s: got %v", refusal, err)
		}
	}
}

func TestNoStepCountsThatAManagedServerHasNotSynced(t *testing.T) {
	t.Parallel()
	// The key makes a rewrite of the append-only file last, and meanwhile nothing is synced.
	server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{Recent: true, Config: []string{
		refusalsOfConfig[0], "appendfsync everysec", "no-appendfsync-on-rewrite yes", "rdb-key-save-delay 30000000",
	}}))
	ldg := open(t, Options{Server: serverAt(server.Address), Prefix: "weir"})
	must(t, ldg.client.BgRewriteAOF(t.Context()).Err())
	err := ldg.LimitQueue(t.Context(), "calls@default", 1)
	if !retry.IsTransient(err) || !strings.Contains(err.Error(), "has not been synced") {
		t.Errorf("got %v", err)
	}
	_ = ldg.client.ShutdownNoSave(t.Context()).Err() // which ends the child that rewrites, and gives no answer
}

func TestAManagedServerThatMayForgetNeedsTheOperatorsWord(t *testing.T) {
	t.Parallel()
	for setting, c := range map[string]struct {
		remedy string
		waived bool
	}{
		"appendonly no":                {"WEIR_REDIS_DURABLE=true", true},
		`rename-command WAITAOF ""`:    {"WEIR_REDIS_DURABLE=true", true},
		"maxmemory-policy allkeys-lru": {"maxmemory-policy noeviction", false},
	} {
		server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{Recent: true, Config: []string{refusalsOfConfig[0], setting}}))
		options := Options{Server: serverAt(server.Address)}
		if _, err := Open(t.Context(), options); err == nil || retry.IsTransient(err) || !strings.Contains(err.Error(), c.remedy) {
			t.Errorf("%s: got %v", setting, err)
		}
		options.Durable = true
		ldg, err := Open(t.Context(), options)
		if (err == nil) != c.waived {
			t.Fatalf("%s, with the operator's word: got %v", setting, err)
		}
		if c.waived {
			must(t, errors.Join(ldg.LimitQueue(t.Context(), "calls@default", 1), ldg.Close()))
		}
	}
}
