//go:build cluster

package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/redisdb"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ledgertest"
	keystore "github.com/weir/weir/internal/state/dedupe/redis"
	"github.com/weir/weir/pkg/agent"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func started(t *testing.T) func(*local.Redis, error) *local.Redis {
	return func(server *local.Redis, err error) *local.Redis {
		must(t, err)
		t.Cleanup(server.Kill)
		return server
	}
}

func open(t testing.TB, options Options) *Ledger {
	t.Helper()
	opened, err := Open(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { opened.Close() })
	return opened
}

func serverAt(address string) redisdb.Server { return redisdb.Server{Addresses: []string{address}} }

// withKeys is a ledger and its key store, whose own methods are one level deeper.
type withKeys struct {
	*Ledger
	claimer
}

type claimer struct{ *keystore.Store }

func sharingKeys(t testing.TB, ldg *Ledger) withKeys {
	keys := keystore.New(keystore.Options{Server: ldg.options.Server, Shared: true, Prefix: strings.TrimSuffix(ldg.options.Prefix, ":")}, ldg)
	t.Cleanup(func() { keys.Close() })
	return withKeys{ldg, claimer{keys}}
}

// twice sends each step again, as the client does when an answer is lost.
type twice struct{}

func (twice) DialHook(next redis.DialHook) redis.DialHook { return next }

func (twice) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (twice) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		_ = next(ctx, cmd)
		return next(ctx, cmd)
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{}))
	for name, hooks := range map[string][]redis.Hook{"plain": nil, "with each step sent twice": {twice{}}} {
		t.Run(name, func(t *testing.T) {
			ledgertest.Run(t, func(t *testing.T, now func() time.Time) func() ledgertest.Ledger {
				options := Options{Server: serverAt(server.Address), Prefix: rand.Text(), Now: now}
				return func() ledgertest.Ledger {
					opened := open(t, options)
					for _, hook := range hooks {
						opened.client.AddHook(hook)
					}
					return sharingKeys(t, opened)
				}
			})
		})
	}
}

func TestAServerThatCanForgetIsRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	for setting, remedy := range map[string]string{
		"maxmemory-policy allkeys-lru":  `put "maxmemory-policy noeviction" in redis.conf`,
		"appendonly no":                 `put "appendonly yes" in redis.conf`,
		"appendfsync everysec":          `put "appendfsync always" in redis.conf`,
		"no-appendfsync-on-rewrite yes": `put "no-appendfsync-on-rewrite no" in redis.conf`,
		`rename-command INFO ""` + "\n" + `rename-command CONFIG ""`: "let weir's user run CONFIG GET",
	} {
		server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{Config: []string{setting}}))
		if _, err := Open(t.Context(), Options{Server: serverAt(server.Address)}); err == nil || retry.IsTransient(err) || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}

func TestAnEmptiedServerTakesNoStep(t *testing.T) {
	t.Parallel()
	server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{}))
	ldg := open(t, Options{Server: serverAt(server.Address)})
	must(t, ldg.client.FlushAll(t.Context()).Err())
	if _, err := ldg.claimOne(t.Context(), batch.Part{}, nil); !errors.Is(err, ledger.ErrReplaced) {
		t.Errorf("got %v", err)
	}
}

func TestANewerLayoutIsRefused(t *testing.T) {
	t.Parallel()
	options := Options{Server: serverAt(started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{})).Address), Prefix: "weir"}
	must(t, open(t, options).client.HSet(t.Context(), "weir:identity", "format", format+1).Err())
	if _, err := Open(t.Context(), options); err == nil || !strings.Contains(err.Error(), "upgrade weir") {
		t.Errorf("got %v", err)
	}
}

func TestAWrongPasswordIsNoOutageButAServerThatIsDownIs(t *testing.T) {
	t.Parallel()
	server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{Password: "sesame"}))
	options := at(server)
	options.Password = "barley"
	if _, err := Open(t.Context(), options); err == nil || retry.IsTransient(err) || strings.Contains(err.Error(), "barley") {
		t.Errorf("got %v", err)
	}
	server.Kill()
	if _, err := Open(t.Context(), options); !retry.IsTransient(err) {
		t.Errorf("got %v", err)
	}
}

func TestAFaultInAScriptIsNoOutageButAServerThatIsFullOrReadOnlyIs(t *testing.T) {
	t.Parallel()
	server := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{}))
	ldg := open(t, Options{Server: serverAt(server.Address), Prefix: "weir"})
	ctx := t.Context()
	must(t, ldg.client.Set(ctx, "weir:batch:1", "not a hash", 0).Err())
	for _, err := range []error{ldg.MarkPublished(ctx, 1), ldg.step(ctx, "noSuchStep").Err()} {
		if err == nil || retry.IsTransient(err) {
			t.Errorf("a fault in a script gave %v", err)
		}
	}
	must(t, ldg.client.ConfigSet(ctx, "maxmemory", "1").Err())
	if err := ldg.LimitQueue(ctx, "calls@default", 1); !retry.IsTransient(err) {
		t.Errorf("a full server gave %v", err)
	}
	must(t, ldg.client.ConfigSet(ctx, "maxmemory", "0").Err())
	master := started(t)(local.StartRedis(t.TempDir(), local.RedisOptions{Config: []string{"repl-diskless-sync-delay 3600"}}))
	host, port, err := net.SplitHostPort(master.Address)
	must(t, err)
	must(t, ldg.client.Do(ctx, "replicaof", host, port).Err())
	if err := ldg.LimitQueue(ctx, "calls@default", 1); !retry.IsTransient(err) {
		t.Errorf("a replica gave %v", err)
	}
}

func TestACommitOutlivesAFailoverUnderSentinelAndTLS(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	certificate, err := local.NewCertificate(dir)
	must(t, err)
	master := started(t)(local.StartRedis(dir, local.RedisOptions{Password: "sesame", TLS: certificate}))
	replica := started(t)(master.StartReplica(dir))
	sentinel := started(t)(master.StartSentinel(dir, local.RedisOptions{Password: "other", TLS: certificate}))
	options := Options{Server: redisdb.Server{Addresses: []string{sentinel.Address}, Master: local.SentinelMaster, Password: "sesame", SentinelPassword: "other"}}
	options.TLS, err = certificate.ClientConfig()
	must(t, err)
	ldg := open(t, options)
	eventually := func(try func() error) {
		t.Helper()
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		must(t, retry.Do(ctx, try, func(error) {}))
	}

	var txn ledger.Txn
	eventually(func() (err error) { _, err = ldg.Identity(ctx); return err })
	txn, err = ldg.claimOne(ctx, batch.Part{Source: agent.Source{Key: "a"}}, nil)
	must(t, err)
	txn, err = ldg.leaseOne(ctx, txn.Attempt.TxnID, "")
	must(t, err)
	_, err = ldg.commitOne(ctx, txn.Attempt, batch.Effects{Done: true})
	must(t, err)

	master.Kill()
	eventually(func() error {
		if _, err := ldg.Identity(ctx); err == nil {
			return errors.New("a step counted with no replica to keep it")
		} else if !strings.Contains(err.Error(), "0 replicas have answered") {
			return err
		}
		return nil
	})
	must(t, master.Start())
	txnID := txn.Attempt.TxnID
	eventually(func() (err error) { txn, err = ldg.Txn(ctx, txnID); return err })
	if txn.State != ledger.Committed || !strings.Contains(replica.Log(), "MASTER MODE enabled") {
		t.Errorf("after the failover the batch is %+v", txn)
	}
}

func only(txns []ledger.Txn, err error) (ledger.Txn, error) {
	if err != nil {
		return ledger.Txn{}, err
	}
	return txns[0], nil
}

func (l *Ledger) claimOne(ctx context.Context, part batch.Part, seen *agent.Mark) (ledger.Txn, error) {
	return only(l.Claim(ctx, []batch.Part{part}, map[string]*agent.Mark{part.Source.Key: seen}))
}

func (l *Ledger) leaseOne(ctx context.Context, txnID int64, holder string) (ledger.Txn, error) {
	return only(l.Lease(ctx, holder, txnID))
}

func (l *Ledger) commitOne(ctx context.Context, attempt agent.Attempt, effects batch.Effects) (ledger.Txn, error) {
	return only(l.Commit(ctx, ledger.Commit{Attempt: attempt, Effects: effects}))
}
