//go:build cluster

package cluster

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/pkg/client"
)

func (j *job) deployOnly(workflow string, flags ...string) {
	j.Helper()
	j.must(os.WriteFile(j.path("workflow.yaml"), []byte(workflow), 0o666))
	j.weir(append([]string{"deploy", j.dir}, flags...)...)
}

// startEvents starts a workflow that listens, and senders who keep it busy.
func (j *job) startEvents(workflow string) *scenario.Load {
	address, err := local.FreeAddress()
	j.must(err)
	j.deployOnly(workflow)
	j.run("start", "events", "--var", "listen="+address, "--var", "out="+j.out)
	load := scenario.StartLoad(j.Context(), scenario.PostEvents, address)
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
			_, db, _ := newDatabase(t)
			j := newJob(t, 1)
			want, err := scenario.WritePartials(j.in, db, *records/2, 24)
			j.must(err)
			j.up(map[string]int{"processor": processors, "ecs": min(processors, 2)})
			j.awaitEvenGroup(6 / processors)
			j.deployOnly(strings.Replace(scenario.TotalsWorkflow, "  - encode:", fmt.Sprint("    partitions: ", processors, "\n  - encode:"), 1))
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

func TestTwoCollectorsBringATopicIntoATableOnceDespiteKills(t *testing.T) {
	t.Parallel()
	servers, db, address := newDatabase(t)
	j := newJob(t, 1)
	_, err := db.Exec(`CREATE TABLE events (id bigint)`)
	j.must(err)
	topic := j.Prefix + "-usage"
	writer := &kafka.Writer{Addr: kafka.TCP(servers.Kafka.Address), Topic: topic, RequiredAcks: kafka.RequireAll, BatchTimeout: time.Millisecond}
	defer writer.Close()
	_, err = (&kafka.Client{Addr: writer.Addr}).CreateTopics(t.Context(), &kafka.CreateTopicsRequest{
		Topics: []kafka.TopicConfig{{Topic: topic, NumPartitions: 3, ReplicationFactor: 1}},
	})
	j.must(err)
	address.User = url.User(local.PostgresUser)
	j.must(os.WriteFile(j.path("system.yaml"), fmt.Appendf(nil, "connections: {in: 'kafka://%s', out: {url: %q, secret: {env: SECRET}}}", servers.Kafka.Address, address), 0o666))
	env := []string{"WEIR_SYSTEM=" + j.path("system.yaml"), "SECRET=" + servers.Postgres.Password}
	j.add("collector", env...)
	j.must(j.boot(env...))
	j.deployOnly("name: usage\ntypes: {Event: {id: int}}\nagents:\n  - kafka: {connection: in, topic: "+topic+"}\n"+
		"  - decode: {format: jsonl, type: Event}\n  - sql: {connection: out, table: events}\n", "--system", j.path("system.yaml"))
	j.run("start", "usage", "--watch")

	var sent int
	deliver := func(meanwhile func()) {
		for round := range 20 {
			messages := make([]kafka.Message, 30)
			for i := range messages {
				sent++
				messages[i].Value = fmt.Appendf(nil, `{"id":%d}`, sent)
			}
			j.await(func() error { return writer.WriteMessages(t.Context(), messages...) })
			if round == 10 {
				meanwhile()
			}
		}
		j.await(func() error {
			var rows, distinct int
			j.must(db.QueryRow(`SELECT count(*), count(DISTINCT id) FROM events`).Scan(&rows, &distinct))
			// The writer may repeat a message, which is then in the topic twice.
			return unless(distinct == sent && int64(rows) == j.lengthOf(servers.Kafka.Address, topic, 3), "the table has %d rows for %d of %d events", rows, distinct, sent)
		})
	}
	deliver(func() {})
	deliver(func() {
		j.Replicas("collector")[0].Kill()
		j.Replicas("processor")[0].Kill()
		j.add("processor", env...)
	})
}

func (j *job) lengthOf(broker, topic string, partitions int) (messages int64) {
	for partition := range partitions {
		leader, err := kafka.DialLeader(j.Context(), "tcp", broker, topic, partition)
		j.must(err)
		end, err := leader.ReadLastOffset()
		j.must(errors.Join(err, leader.Close()))
		messages += end
	}
	return messages
}

// newDatabase returns an empty database on the shared servers, and its URL.
func newDatabase(t *testing.T) (local.Servers, *sql.DB, *url.URL) {
	servers, err := sharedServers()
	must(t, err)
	text, err := servers.Postgres.NewDatabase(t.Context())
	must(t, err)
	db, err := sql.Open("pgx", text)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	address, err := url.Parse(text)
	must(t, err)
	return servers, db, address
}
