//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/pkg/client"
)

func TestSeveralOfEachServiceShareTheWorkload(t *testing.T) {
	t.Parallel()
	j := newJob(t, 20)
	j.up(map[string]int{"control": 2, "collector": 2, "processor": 3, "ecs": 2, "events": 2})
	j.awaitEvenGroup(2)
	j.feed(20)
	run := j.start("--wait")
	if e := j.expected; run.State != client.Done || run.In != int64(e.In) || run.Out != int64(e.Out) || run.Duplicates != int64(e.Duplicates) {
		t.Errorf("the run is %+v, but should have %+v", run, e)
	}
	j.check(false)
	var counted float64
	for _, processor := range j.Replicas("processor") {
		part := j.metric(processor, "weir_records_total", `outcome="in"`)
		counted += part
		if part == 0 || j.metric(processor, "weir_commit_seconds_count", "") == 0 {
			t.Errorf("a processor has done nothing")
		}
	}
	if backlog := j.metric(j.Replicas("ecs")[0], "weir_ecs_backlog", ""); counted != float64(run.In) || backlog != float64(run.Errors) {
		t.Errorf("the metrics show %v in and a backlog of %v", counted, backlog)
	}
	if again := j.start("--wait"); again.Batches != 0 {
		t.Errorf("a second run made %+v", again)
	}
	j.replay()
	j.must(j.Stop())
}

func TestComposeFileRunsTheExample(t *testing.T) {
	t.Parallel()
	validate := exec.Command("docker", "compose", "config", "--quiet")
	if _, err := exec.LookPath("docker-compose"); err == nil {
		validate = exec.Command("docker-compose", "config", "--quiet")
	}
	validate.Dir = "../.."
	if output, err := validate.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}

	j := newJob(t, 1)
	j.up(nil)
	for range 2 { // as each docker compose up does
		if said, err := j.StartExample(); err != nil || !strings.Contains(said, "Run 1 of rate-calls@1") {
			t.Fatal(said, err)
		}
	}
	j.must(os.CopyFS(j.in, os.DirFS("../../examples/rate-calls/samples")))
	j.awaitIdle()
	if run := j.run("stop", "1"); run.State != client.Stopped || run.In != 11 || run.Out != 7 || run.Outputs[j.out] == 0 {
		t.Errorf("the run is %+v", run)
	}
	for _, service := range j.Replicas(local.Services...) {
		if _, err := service.Get(t.Context(), "/healthz"); err != nil || strings.Contains(service.Log(), j.api.Token) {
			t.Errorf("%s: %v\n%s", service.Name, err, service.Log())
		}
	}
	j.must(j.Stop())
}

func TestAKeyOfACancelledBatchGoesOutWithTheOther(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	j.edit("workflow.yaml", "  - dedupe:", fmt.Sprintf("  - {name: before, gate: {account: second, await: %q}}\n  - dedupe:", j.path("holding")))
	j.edit("workflow.yaml", "  - script:", fmt.Sprintf("  - gate: {account: first, touch: %q, await: %q, cancel: true}\n  - script:", j.path("holding"), j.path("go")))
	j.must(os.WriteFile(j.path("rates.csv"), []byte("prefix,destination,rate,initial,increment\n44,UK,0.01,60,60\n"), 0o666))
	j.unfed = []string{j.path("first.csv"), j.path("second.csv")}
	j.appendCall(j.unfed[0], "first", "1.1")
	j.appendCall(j.unfed[1], "second", "1.1")
	j.up(nil)
	j.feed(2)
	run := j.start("--watch")
	j.await(func() error {
		run, _ = j.api.Status(t.Context(), 1)
		return unless(run.In == 1, "the run is %+v", run)
	})
	if run.Deferred == 0 {
		t.Errorf("the second batch did not meet the first one's claim: %+v", run)
	}
	j.must(os.WriteFile(j.path("go"), nil, 0o666))
	j.awaitIdle()

	outputs, _ := filepath.Glob(filepath.Join(j.out, "*.csv"))
	run = j.run("stop", "1")
	if run.Out != 1 || run.Duplicates != 0 || run.Cancelled != 1 || len(outputs) != 1 {
		t.Fatalf("the run is %+v, with %v", run, outputs)
	}
	if rated, err := os.ReadFile(outputs[0]); !strings.Contains(string(rated), ",second,") {
		t.Errorf("the output is %s: %v", rated, err)
	}
}

func TestCollectorsPauseAtTheQueueLimit(t *testing.T) {
	t.Parallel()
	j := newJob(t, 8)
	j.edit("workflow.yaml", "vars:", "queue_limit: 3\nvars:")
	j.up(map[string]int{"collector": 2})
	j.start("--watch")
	j.feed(1)
	j.awaitIdle()
	j.must(j.Replicas("processor")[0].Stop())
	j.feed(7)
	control := j.Replicas("control")[0]
	awaitDepth := func(want float64) {
		j.await(func() error {
			depth := j.metric(control, "weir_queue_depth", "")
			if batches, err := j.batches(); len(batches) > 3 || j.metric(control, "weir_queue_limit", "") != 3 {
				t.Fatalf("under way: %+v, %v", batches, err)
			}
			return unless(depth == want, "the depth is %v, not %v", depth, want)
		})
	}
	awaitDepth(3)
	for _, collector := range j.Replicas("collector") {
		collector.Kill()
	}
	awaitDepth(0)
	j.add("collector")
	awaitDepth(3)
	j.add("processor")
	j.finish()
}

func TestServicesStopWhenRedisCanForgetOrHas(t *testing.T) {
	t.Parallel()
	servers, admin := withOwnRedis(t)
	j := newJobOn(t, servers, 1, local.StackOptions{})
	refuses := func(service *local.Service, why string) {
		t.Helper()
		if err := service.Wait(); err == nil || !strings.Contains(service.LogTail(1), why) || strings.Contains(service.Log(), "sesame") {
			t.Errorf("%s ended with %v:\n%s", service.Name, err, service.Log())
		}
	}
	ready := func(name string) *local.Service {
		service := j.add(name)
		j.must(service.AwaitReady(t.Context()))
		return service
	}

	service := ready("processor")
	j.must(admin.ConfigSet(t.Context(), "appendfsync", "everysec").Err())
	refuses(service, `put "appendfsync always" in redis.conf`)
	j.must(admin.ConfigSet(t.Context(), "appendfsync", "always").Err())
	service = ready("collector")
	j.must(admin.FlushAll(t.Context()).Err())
	refuses(service, "has been emptied")
	refuses(j.add("control"), "restore the ledger and the store from one backup")
}
