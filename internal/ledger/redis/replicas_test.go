//go:build cluster

package redis

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

func at(server *local.Redis) Options {
	return Options{Server: serverAt(server.Address), Prefix: "weir"}
}

func outlast(t *testing.T, try func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	must(t, retry.Do(ctx, try, func(error) {}))
}

func begin(t *testing.T, ldg *Ledger) agent.Attempt {
	t.Helper()
	outlast(t, func() error { return ldg.LimitQueue(t.Context(), "", 10) })
	txn, err := ldg.claimOne(t.Context(), batch.Part{Source: agent.Source{Key: "a"}}, nil)
	must(t, err)
	txn, err = ldg.leaseOne(t.Context(), txn.Attempt.TxnID, "")
	must(t, err)
	return txn.Attempt
}

func expectWait(t *testing.T, err error, remedy string) {
	t.Helper()
	if !retry.IsTransient(err) || !strings.Contains(err.Error(), remedy) {
		t.Fatalf("got %v, want an outage that names %s", err, remedy)
	}
}

func TestNoCommitCountsWhileAReplicaThatCouldBePromotedLacksIt(t *testing.T) {
	t.Parallel()
	for name, cutOff := range map[string]func(*local.Redis){
		"frozen": func(replica *local.Redis) { replica.Signal(syscall.SIGSTOP) },
		"gone":   func(replica *local.Redis) { replica.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			master := started(t)(local.StartRedis(dir, local.RedisOptions{}))
			ldg := open(t, at(master)) // before there is any replica
			started(t)(master.StartReplica(dir))
			behind := started(t)(master.StartReplica(dir))
			attempt := begin(t, ldg)
			cutOff(behind)
			for _, service := range []*Ledger{ldg, open(t, at(master))} {
				_, err := service.commitOne(t.Context(), attempt, batch.Effects{Done: true})
				expectWait(t, err, "set WEIR_REDIS_REPLICAS=1")
			}
		})
	}
}

func TestAReplicaThatIsPromotedByHandHasEachCommitAndWaitsForTheOldMaster(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	master := started(t)(local.StartRedis(dir, local.RedisOptions{}))
	replica := started(t)(master.StartReplica(dir))
	ldg := open(t, at(master))
	attempt := begin(t, ldg)
	_, err := ldg.commitOne(ctx, attempt, batch.Effects{Done: true})
	must(t, err)

	admin := at(replica).Client()
	defer admin.Close()
	must(t, admin.Do(ctx, "replicaof", "no", "one").Err())
	promoted := open(t, at(replica))
	for _, either := range []*Ledger{ldg, promoted} {
		_, err = either.Txn(ctx, attempt.TxnID)
		expectWait(t, err, "set WEIR_REDIS_REPLICAS=0")
	}

	alone := at(replica)
	alone.Replicas = new(0)
	for _, service := range []*Ledger{open(t, alone), promoted} {
		if txn, err := service.Txn(ctx, attempt.TxnID); err != nil || txn.State != ledger.Committed {
			t.Errorf("with the old master given up, got %+v and %v", txn, err)
		}
	}
}

func TestARestoredLedgerWaitsForNoReplicaOfItsOldServer(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	master := started(t)(local.StartRedis(dir, local.RedisOptions{}))
	started(t)(master.StartReplica(dir))
	ldg := open(t, at(master))
	attempt := begin(t, ldg)
	var backup bytes.Buffer
	must(t, ldg.Backup(ctx, &backup))

	single := at(started(t)(local.StartRedis(dir, local.RedisOptions{})))
	must(t, open(t, single).Restore(ctx, &backup))
	_, err := open(t, single).Txn(ctx, attempt.TxnID)
	must(t, err)
}

func TestAUserWhoCannotCountTheReplicasIsRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{Config: []string{"user weir on >sesame ~* +@all -info"}}))
	options := at(server)
	options.Username, options.Password = "weir", "sesame"
	if _, err := Open(t.Context(), options); err == nil || retry.IsTransient(err) || !strings.Contains(err.Error(), "let weir's user run INFO") {
		t.Errorf("got %v", err)
	}
	options.Replicas = new(0)
	if _, err := open(t, options).Txn(t.Context(), 1); !errors.Is(err, ledger.ErrNotFound) {
		t.Errorf("with the number set, got %v", err)
	}
}
