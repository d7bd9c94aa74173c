//go:build cluster

package cluster

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/pkg/client"
)

func (j *job) deployOnly(workflow string) {
	j.Helper()
	j.must(os.WriteFile(j.path("workflow.yaml"), []byte(workflow), 0o666))
	j.weir("deploy", j.dir)
}

// startEvents starts a workflow that listens, and senders who keep it busy.
func (j *job) startEvents(workflow string) *scenario.Load {
	address, err := local.FreeAddress()
	j.must(err)
	j.deployOnly(workflow)
	j.run("start", "events", "--var", "listen="+address, "--var", "out="+j.out)
	load := scenario.StartLoad(j.Context(), address)
	j.must(load.AwaitMore(200))
	return load
}

func (j *job) finishEvents(load *scenario.Load) {
	j.Helper()
	load.Stop()
	j.await(func() error { return load.Check(j.out) })
	if run := j.run("stop", "1"); run.State != client.Stopped {
		j.Errorf("the run is %+v", run)
	}
	j.must(load.Check(j.out))
	j.weir("audit")
}

func TestEveryAcknowledgedEventComesOutOnceDespiteKills(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	j.up(nil)
	load := j.startEvents(strings.Replace(scenario.EventsWorkflow, "encode: jsonl", "{encode: jsonl, roll: {records: 300, every: 1s}}", 1))
	for _, name := range []string{"collector", "processor", "ecs"} {
		j.Replicas(name)[0].Kill()
		j.add(name)
		j.must(load.AwaitMore(400))
	}
	j.finishEvents(load)
}

func TestAStandaloneWorkflowGoesOnWithoutControlAndTheStore(t *testing.T) {
	t.Parallel()
	servers, err := sharedServers()
	must(t, err)
	servers.Postgres, err = local.StartPostgres(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, servers.Postgres.Close()) })
	j := newJobOn(t, servers, 1, local.StackOptions{})
	j.up(nil)
	load := j.startEvents("standalone: true\n" + strings.Replace(scenario.EventsWorkflow, "encode: jsonl", "{encode: jsonl, roll: {records: 300, every: 1s}}", 1))
	j.must(scenario.AwaitRows(j.out, 1))
	j.Replicas("control")[0].Kill()
	servers.Postgres.Kill()
	before, err := scenario.ReadRows(j.out)
	j.must(err)
	j.must(load.AwaitMore(2000))
	j.must(scenario.AwaitRows(j.out, len(before)+2000))
	j.must(servers.Postgres.Start())
	j.must(j.add("control").AwaitReady(t.Context()))
	j.finishEvents(load)
	rows, err := scenario.ReadRows(j.out)
	j.must(err)
	j.await(func() error {
		sum, _, err := j.audited()
		return unless(sum.Out == int64(len(rows)), "the audit has %+v for %d rows: %v", sum, len(rows), err)
	})
}

func TestShuffledPartialsGiveTheTotalsOfSQL(t *testing.T) {
	t.Parallel()
	for _, processors := range []int{1, 3} {
		t.Run(fmt.Sprint(processors, " processors"), func(t *testing.T) {
			servers, err := sharedServers()
			must(t, err)
			url, err := servers.Postgres.NewDatabase(t.Context())
			must(t, err)
			db, err := sql.Open("pgx", url)
			must(t, err)
			defer db.Close()
			j := newJob(t, 1)
			want, err := scenario.WritePartials(j.in, db, *records/2, 24)
			j.must(err)
			j.up(map[string]int{"processor": processors, "ecs": min(processors, 2)})
			j.awaitEvenGroup(6 / processors)
			j.deployOnly(scenario.TotalsWorkflow)
			if run := j.run("start", "totals", "--var", "in="+j.in, "--var", "out="+j.out, "--wait"); run.Aggregated != int64(*records/2) || run.Held != 0 {
				t.Errorf("the run is %+v", run)
			}
			j.must(scenario.CheckRows(j.out, want))
			for _, processor := range j.Replicas("processor") {
				if j.metric(processor, "weir_records_total", `outcome="aggregated"`) == 0 {
					t.Error("a processor has aggregated nothing")
				}
			}
		})
	}
}
