//go:build cluster

package connectors

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
)

var kafkaPassword = rand.Text()

var sharedCertificate = sync.OnceValues(func() (*local.Certificate, error) { return local.NewCertificate(serversDir) })

var sharedKafka = sync.OnceValues(func() (*local.Kafka, error) {
	certificate, err := sharedCertificate()
	if err != nil {
		return nil, err
	}
	server, err := local.StartKafka(serversDir, local.KafkaOptions{TLS: certificate, Username: "weir", Password: kafkaPassword, Config: []string{
		"transaction.state.log.replication.factor=1", "transaction.state.log.min.isr=1", "transaction.state.log.num.partitions=1",
		"log.retention.check.interval.ms=200", "log.initial.task.delay.ms=0",
	}})
	if err == nil {
		atExit <- server.Kill
	}
	return server, err
})

// topic is an empty one of a site's own. kcat writes and reads it.
type topic struct {
	*site
	server *local.Kafka
	client *kafka.Client
	name   string
}

func openTopic(s *site, partitions int, config ...kafka.ConfigEntry) topic {
	server, err := sharedKafka()
	s.must(err)
	transport := &kafka.Transport{MetadataTTL: 200 * time.Millisecond}
	s.Cleanup(transport.CloseIdleConnections)
	k := topic{s, server, &kafka.Client{Addr: kafka.TCP(server.Address), Transport: transport, Timeout: scenario.Timeout}, rand.Text()}
	k.create(partitions, config...)
	return k
}

func (k topic) create(partitions int, config ...kafka.ConfigEntry) {
	made, err := k.client.CreateTopics(k.Context(), &kafka.CreateTopicsRequest{
		Topics: []kafka.TopicConfig{{Topic: k.name, NumPartitions: partitions, ReplicationFactor: 1, ConfigEntries: config}},
	})
	k.must(err)
	k.must(made.Errors[k.name])
}

// plain lists a second broker, which is not there.
func (k topic) plain() string {
	absent, err := local.FreeAddress()
	k.must(err)
	return fmt.Sprintf(`"kafka://%s,%s"`, absent, k.server.Address)
}

func (k topic) secure(option string) string {
	certificate, err := sharedCertificate()
	k.must(err)
	return fmt.Sprintf(`{url: "kafkas://%s%s", user: weir, secret: {env: SECRET}, ca: %q}`, k.server.SecureAddress, option, certificate.CAFile)
}

func (k topic) kcat(input string, args ...string) string {
	k.Helper()
	ctx, cancel := context.WithTimeout(k.Context(), scenario.Timeout)
	defer cancel()
	var complaints strings.Builder
	command := exec.CommandContext(ctx, "kcat", append([]string{"-b", k.server.Address, "-t", k.name}, args...)...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		k.Fatalf("kcat: %v: %s", err, &complaints)
	}
	return string(output)
}

func (k topic) read(format string) []string {
	return slices.Collect(strings.Lines(k.kcat("", "-C", "-e", "-q", "-X", "fetch.wait.max.ms=10", "-f", format+`\n`)))
}

func (k topic) agents() []string {
	return []string{"kafka: {connection: it, topic: " + k.name + "}", "decode: {format: jsonl, type: Row}"}
}

func TestKafkaCollector(t *testing.T) {
	testCollector(t, func(s *site) origin {
		k := openTopic(s, 3)
		return origin{
			agents: k.agents(), profile: k.secure("?sasl=scram-sha-512"), secret: kafkaPassword, refusal: "SASL Authentication Failed",
			put: func(rows []row) error {
				k.kcat(asLines(rows), "-P", "-z", "zstd", "-p", fmt.Sprint(rows[0].N%3))
				return nil
			},
		}
	})
}

func TestAMessageIsOneRecordWhateverItHolds(t *testing.T) {
	t.Parallel()
	k := openTopic(newSite(t), 1)
	k.setUp(k.plain(), append(k.agents(), toFolder...)...)
	k.newRows(2)
	const twoLines = `{"id":"x","n":1}` + "\n" + `{"id":"y","n":2}`
	k.kcat("k=\xff\xfe|k={\r\n\"id\": \"r0001\",\n\"n\": 1\n}\n|k=|k= |k="+twoLines+`|k={"id":"r0002","n":2}|`, "-P", "-D", "|", "-K", "=", "-Z")
	k.says(k.weir("run", ".", "--json"), `"in":6,`, `"out":2,`, `"errors":4`)
	k.checkOut("at the end")
}

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	t.Parallel()
	k := openTopic(newSite(t), 1)
	k.setUp(k.plain(), append(k.agents(), toFolder...)...)
	transactional := []string{"-P", "-m", "60", "-X", "transactional.id=" + k.name}
	k.kcat(asLines(k.newRows(2)), transactional...)

	doomed := exec.CommandContext(k.Context(), "kcat", append([]string{"-b", k.server.Address, "-t", k.name}, transactional...)...)
	input, err := doomed.StdinPipe()
	k.must(err)
	k.must(doomed.Start())
	_, err = io.WriteString(input, strings.Repeat(`{"id":"aborted","n":0}`+"\n", 500)) // enough to fill its buffer
	k.must(err)
	k.await(func() error {
		all := k.kcat("", "-C", "-e", "-q", "-X", "fetch.wait.max.ms=10", "-X", "isolation.level=read_uncommitted")
		return unless(strings.Contains(all, "aborted"), "the transaction has not begun")
	})
	k.says(k.weir("run", ".", "--json"), `"in":2,`)
	k.kcat(asLines(k.newRows(1)), "-P")
	k.must(doomed.Process.Kill())
	_ = doomed.Wait() // it was killed

	// The next producer of that name aborts what the last has left open.
	k.kcat(asLines(k.newRows(2)), transactional...)
	k.says(k.weir("run", ".", "--json"), `"in":3,`)
	k.checkOut("at the end")
}

func TestOffsetsLostToRetentionKeepTheAuditOpen(t *testing.T) {
	t.Parallel()
	k := openTopic(newSite(t), 1)
	k.setUp(k.plain(), append(k.agents(), toFolder...)...)
	k.kcat(asLines(k.newRows(2)), "-P")
	k.weir("run", ".", "--json")
	k.kcat("lost\nlost\nlost\n", "-P")
	retain := func(milliseconds string) {
		_, err := k.client.AlterConfigs(k.Context(), &kafka.AlterConfigsRequest{Resources: []kafka.AlterConfigRequestResource{{
			ResourceType: kafka.ResourceTypeTopic, ResourceName: k.name, Configs: []kafka.AlterConfigRequestConfig{{Name: "retention.ms", Value: milliseconds}},
		}}})
		k.must(err)
	}
	retain("1")
	k.await(func() error { return unless(len(k.read("%o")) == 0, "the messages are still there") })
	retain("-1")
	k.kcat(asLines(k.newRows(1)), "-P")
	k.weir("run", ".", "--json")
	k.checkOut("at the end")
	k.says(k.weir("events", "--type", "alert"), k.name+"-0 has lost the offsets 2 to 4, which were deleted before they were read")
	k.weir("run", ".")
	k.says(k.exits(1, k.start("", "audit")), "the offsets 2 to 4")
	k.weir("dismiss", k.name+"-0", "--reason", "sent again")
	k.weir("run", ".")
	k.checkAudit()
}

func TestATopicThatWasMadeAnewIsNoticedAtAnyLength(t *testing.T) {
	t.Parallel()
	k := openTopic(newSite(t), 1)
	k.setUp(k.plain(), append(k.agents(), toFolder...)...)
	k.kcat(asLines(k.newRows(2)), "-P")
	k.weir("run", ".")

	deleted, err := k.client.DeleteTopics(k.Context(), &kafka.DeleteTopicsRequest{Topics: []string{k.name}})
	k.must(err)
	k.must(deleted.Errors[k.name])
	k.create(1)
	for _, cause := range []string{"but now ends at 1", "is not the one that was read there", "is not the one that was read there"} {
		k.kcat(asLines(k.newRows(1)), "-P")
		k.says(k.exits(1, k.start("", "run", ".")), cause, "give the agent another name")
		k.says(k.exits(1, k.start("", "audit")), cause)
	}

	k.amend("- kafka: {connection: it, topic: "+k.name+"}", "- {name: anew, kafka: {connection: it, topic: "+k.name+"}}")
	k.weir("run", ".", "--allow-state-change")
	k.checkOut("under another name")
	k.weir("dismiss", "kafka", "--reason", "the old topic was read to its end")
	k.checkAudit()
}

func TestKafkaCollectorPausesAtTheQueuesLimit(t *testing.T) {
	t.Parallel()
	k := openTopic(newSite(t), 2)
	r := newReceiver(k.site)
	k.setUp(k.plain()+"\n  billing: "+r.URL, append(k.agents(), "post: billing")...)
	k.amend("types:", "queue_limit: 1\ntypes:")
	for _, partition := range []string{"0", "1"} {
		k.kcat(asLines(k.newRows(1)), "-P", "-p", partition)
	}
	running := k.start("", "run", ".", "--watch", "--json")
	first := r.next()
	select {
	case <-r.requests:
		t.Fatal("a second batch was taken while the first filled the queue")
	case <-time.After(time.Second):
	}
	first.status <- 204
	r.answer(204)
	k.says(k.interrupt(running), `"out":2,`)
}

func TestKafkaForwarder(t *testing.T) {
	testForwarder(t, func(s *site) destination {
		k := openTopic(s, 3)
		return destination{
			agents:  []string{"produce: {connection: it, topic: " + k.name + ", key: id}"},
			profile: k.secure(""), secret: kafkaPassword, refusal: "SASL Authentication Failed",
			visible: func() (rows []row) {
				for _, message := range slices.Compact(slices.Sorted(slices.Values(k.read("%h %k %s")))) {
					parts := strings.SplitN(message, " ", 3)
					rows = append(rows, s.parseRows(parts[2])...)
					if !strings.HasPrefix(parts[0], "weir-id=") || parts[1] != rows[len(rows)-1].ID {
						s.Fatalf("expected an ID and a key: %s", message)
					}
				}
				return rows
			},
		}
	})
}

func TestAMessageThatIsTooLargeIsRefusedAlone(t *testing.T) {
	t.Parallel()
	k := openTopic(newSite(t), 1, kafka.ConfigEntry{ConfigName: "max.message.bytes", ConfigValue: "1000"})
	k.setUp(k.plain(), "disk: in", "decode: {format: jsonl, type: Row}", "produce: {connection: it, topic: "+k.name+"}")
	k.write("in/a", asLines(k.newRows(20))+asLines([]row{{ID: strings.Repeat("x", 2000)}})+asLines(k.newRows(20)))
	k.says(k.weir("run", ".", "--json"), `"out":40,`, `"errors":1`)
	k.says(k.weir("ecs", "list", "--code", "REFUSED", "--json"), "Message Size Too Large")
	if got := strings.Join(k.read("%s"), ""); got != asLines(k.rows) {
		t.Errorf("expected the others, in order, but got:\n%s", got)
	}
}
