//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/pkg/client"
)

// scripted is a stack for the scenarios. It has two control services, which share the schedules.
type scripted struct{ *job }

func (s scripted) Boot(env ...string) (server, token string, err error) {
	s.Kill()
	return s.Server, s.api.Token, s.boot(env...)
}

func (s scripted) Log() (all string) {
	for _, service := range s.Replicas(local.Services...) {
		all += service.Log()
	}
	return all
}

func (s scripted) Offline(verb, dir string) error {
	s.must(s.Stop())
	_, err := s.job.Offline(verb, dir, "--cluster")
	return err
}

// boot starts new services after all others have ended.
func (j *job) boot(env ...string) error {
	var started []*local.Service
	for _, name := range append([]string{"control"}, local.Services...) {
		started = append(started, j.add(name, env...))
	}
	for _, service := range started {
		if err := service.AwaitReady(j.Context()); err != nil {
			return err
		}
	}
	return nil
}

// withOwnRedis returns the shared servers with a Redis that a test may harm, and a client of it.
func withOwnRedis(t *testing.T) (local.Servers, *redis.Client) {
	servers, err := sharedServers()
	must(t, err)
	servers.Redis, err = local.StartRedis(t.TempDir(), local.RedisOptions{Password: "sesame"})
	must(t, err)
	t.Cleanup(servers.Redis.Kill)
	admin := redis.NewClient(&redis.Options{Addr: servers.Redis.Address, Password: "sesame"})
	t.Cleanup(func() { admin.Close() })
	return servers, admin
}

func TestOperationsInACluster(t *testing.T) {
	t.Parallel()
	scenario.Run(t, "operations", scripted{newJob(t, 1)}, clientDir)
}

func TestStoredClustersOpenWhole(t *testing.T) {
	t.Parallel()
	scenario.Stored(t, func(t *testing.T) scenario.Stack {
		servers, _ := withOwnRedis(t)
		// The stacks take turns with the topics, as a restored one does with those of the one before.
		j := newJobOn(t, servers, 1, local.StackOptions{Env: []string{"WEIR_PREFIX=stored"}})
		t.Cleanup(func() { j.must(j.Stop()) })
		return scripted{j}
	}, clientDir)
}

// offline runs a command on the cluster's servers, which must say a text.
func (j *job) offline(want string, args ...string) {
	j.Helper()
	if said, _ := j.Offline(append(args, "--cluster")...); !strings.Contains(said, want) {
		j.Fatalf("weir %s said: %s", args, said)
	}
}

func TestALostRedisComesBackFromABackupWithItsOpenBatches(t *testing.T) {
	t.Parallel()
	servers, admin := withOwnRedis(t)
	j := newJobOn(t, servers, 2*filesPerFault, local.StackOptions{})
	j.up(nil)
	j.start("--watch")
	j.feed(filesPerFault)
	j.awaitIdle()
	j.offline("stop all services first", "backup", j.path("backup"))
	j.must(j.Replicas("processor")[0].Stop())
	doomed := j.add("processor", "CRASH_AT=staged#1")
	j.feed(1)
	j.awaitCrash(doomed)
	j.must(j.Stop())
	j.await(func() error { _, err := j.Offline("backup", j.path("backup"), "--cluster"); return err }) // the dead one is present for a lease

	j.offline("nothing is lost", "restore", "--empty-ledger")
	j.must(admin.FlushAll(t.Context()).Err())
	j.offline("add --replace", "restore", j.path("backup"))
	j.offline("Restored.", "restore", j.path("backup"), "--replace")
	j.must(j.boot())
	j.finish()

	// With no backup the store stays, and new batches take the place of no old one.
	j.run("stop", "1")
	j.must(j.Stop())
	j.must(admin.FlushAll(t.Context()).Err())
	j.offline("The ledger is empty.", "restore", "--empty-ledger")
	j.must(j.boot())
	_, before, _ := j.audited()
	run := j.start("--wait")
	if _, after, err := j.audited(); run.Out != int64(j.expected.Out) || int64(len(after)-len(before)) != run.Batches {
		t.Errorf("the run is %+v, and the audit went from %d to %d batches: %v", run, len(before), len(after), err)
	}
}

func TestAConnectionIsTestedWhileTheStoreIsDown(t *testing.T) {
	t.Parallel()
	servers, err := sharedServers()
	must(t, err)
	servers.Postgres, err = local.StartPostgres(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, servers.Postgres.Close()) })
	j := newJobOn(t, servers, 1, local.StackOptions{})
	nobody, err := local.FreeAddress()
	j.must(err)
	j.must(os.WriteFile(j.path("system.yaml"), fmt.Appendf(nil, "connections: {billing: 'http://%s'}", nobody), 0o666))
	j.must(j.boot("WEIR_SYSTEM=" + j.path("system.yaml")))
	servers.Postgres.Kill()
	results, err := j.api.TestConnection(t.Context(), "billing", client.ConnectionTest{Service: "processor"})
	if len(results) != 1 || !strings.Contains(fmt.Sprint(results), "connection refused") {
		t.Errorf("the results are %+v: %v", results, err)
	}
}

func TestAScheduleFiresOnceAmongSeveralControlServices(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	j.up(map[string]int{"control": 3})
	j.weir("deploy", j.dir)
	j.weir("schedule", "start", "often", "@every 5s", "rate-calls", "--var", "in="+j.in)
	var starts []time.Time
	j.await(func() error {
		starts = nil
		for run, err := range j.api.Runs(t.Context(), client.RunQuery{}) {
			j.must(err)
			starts = append(starts, run.Started)
		}
		return unless(len(starts) >= 3, "only %d runs have started", len(starts))
	})
	// A late firing puts off the next, so no load on the machine brings two closer.
	if starts[1].Sub(starts[0]) < 4*time.Second || starts[2].Sub(starts[1]) < 4*time.Second {
		t.Errorf("runs started at %v", starts)
	}
}

func TestRenamingInACluster(t *testing.T) {
	t.Parallel()
	scenario.Run(t, "renaming", scripted{newJob(t, 1)}, clientDir)
}
