//go:build cluster

package kafka

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/snappy"
	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/bustest"
	"github.com/weir/weir/internal/bus/envelope"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
)

var (
	broker      *local.Kafka
	certificate *local.Certificate
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "weir-kafka-")
	if err == nil {
		defer os.RemoveAll(dir)
		certificate, err = local.NewCertificate(dir)
	}
	if err == nil {
		broker, err = local.StartKafka(dir, local.KafkaOptions{TLS: certificate, Username: "weir", Password: "sesame", Config: []string{"auto.create.topics.enable=true"}})
	}
	if err != nil {
		panic(err)
	}
	defer broker.Kill()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func plainOptions(t *testing.T) Options {
	return Options{Brokers: []string{broker.Address}, Prefix: rand.Text(), Partitions: 2, SpoolDir: t.TempDir()}
}

func open(t *testing.T, options Options) *Client {
	t.Helper()
	c, err := Open(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func sendRaw(t *testing.T, c *Client, topic, key string, value []byte) {
	t.Helper()
	must(t, c.writer.WriteMessages(t.Context(), kafka.Message{Topic: c.named(topic), Key: []byte(key), Value: value}))
}

func TestConformance(t *testing.T) {
	bustest.Run(t, func(t *testing.T) bus.Bus { return open(t, plainOptions(t)).Bus() })
}

func TestEachMechanismWorksUnderTLS(t *testing.T) {
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(mechanism, func(t *testing.T) {
			options := plainOptions(t)
			options.Brokers = []string{broker.SecureAddress}
			options.SASL = mechanism
			options.Username = "weir"
			options.Password = "barley"
			var err error
			options.TLS, err = certificate.ClientConfig()
			must(t, err)
			if _, err := Open(t.Context(), options); err == nil || retry.IsTransient(err) || strings.Contains(err.Error(), "barley") {
				t.Errorf("with a wrong password: %v", err)
			}
			options.Password = "sesame"
			events := open(t, options).Bus().Events
			must(t, events.Send(t.Context(), bus.EventMessage{Events: []batch.Event{{ID: mechanism}}}))
			if got := bustest.Next(t, bustest.Inbox(t, events)); got.Events[0].ID != mechanism {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestTopicsHaveTheDocumentedSettings(t *testing.T) {
	c := open(t, plainOptions(t))
	for topic, want := range map[string]string{batchesTopic: "3600000 false", ecsTopic: "2592000000 false", eventsTopic: "2592000000 false"} {
		described, err := c.client.DescribeConfigs(t.Context(), &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{
			{ResourceType: kafka.ResourceTypeTopic, ResourceName: c.named(topic)},
		}})
		must(t, err)
		settings := map[string]string{}
		for _, entry := range described.Resources[0].ConfigEntries {
			settings[entry.ConfigName] = entry.ConfigValue
		}
		if got := settings["retention.ms"] + " " + settings["unclean.leader.election.enable"]; got != want {
			t.Errorf("%s has %s, want %s", topic, got, want)
		}
	}
}

func awaitJoining(c *Client) {
	for time.Sleep(100 * time.Millisecond); c.outside.Load() > 0; {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAReceiverFindsPartitionsThatAreMadeAfterItHasJoined(t *testing.T) {
	c := open(t, plainOptions(t))
	arrived := bustest.Inbox(t, c.Bus().ECS)
	awaitJoining(c)
	grown, err := c.client.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: c.named(ecsTopic), Count: 3}}})
	must(t, err)
	must(t, grown.Errors[c.named(ecsTopic)])
	for len(partitionsOf(t, c, ecsTopic)) < 3 {
		time.Sleep(10 * time.Millisecond)
	}
	c.forget()
	must(t, retry.Do(t.Context(), func() error {
		return c.Bus().ECS.Send(t.Context(), bus.ECSMessage{Attempt: agent.Attempt{TxnID: 2}})
	}, func(error) {}))
	bustest.Next(t, arrived)
}

func TestADamagedMessageIsSetAsideAndBlocksNothing(t *testing.T) {
	c := open(t, plainOptions(t))
	misplaced, err := envelope.Seal(envelope.Envelope{Events: new(bus.EventMessage)})
	must(t, err)
	sendRaw(t, c, ecsTopic, "2", []byte("noise"))
	sendRaw(t, c, ecsTopic, "2", nil)
	sendRaw(t, c, ecsTopic, "2", misplaced)
	must(t, c.Bus().ECS.Send(t.Context(), bus.ECSMessage{Attempt: agent.Attempt{TxnID: 2}}))

	if got := bustest.Next(t, bustest.Inbox(t, c.Bus().ECS)); got.TxnID != 2 {
		t.Errorf("got %+v", got)
	}
	events := bustest.Inbox(t, c.Bus().Events)
	for offset, cause := range []string{"not a message of weir", "not a message of weir", "does not belong"} {
		got := bustest.Next(t, events).Events[0].Message
		if !strings.Contains(got, fmt.Sprint("ecs/0@", offset)) || !strings.Contains(got, cause) {
			t.Errorf("the event is %q", got)
		}
	}
	fetched, err := c.client.Fetch(t.Context(), &kafka.FetchRequest{Topic: c.named(damagedTopic), MinBytes: 1, MaxBytes: 1 << 20})
	must(t, err)
	record, err := fetched.Records.ReadRecord()
	must(t, err)
	if kept, err := take(record); string(kept) != "noise" {
		t.Errorf("what was set aside is %q, %v", kept, err)
	}
}

func TestANewerMessageWaitsAndHoldsUpOnlyItsPartition(t *testing.T) {
	c := open(t, plainOptions(t))
	newer := []byte{'W', 'E', 'I', 'R', envelope.Version + 1, '?'}
	sendRaw(t, c, ecsTopic, "2", binary.BigEndian.AppendUint32(newer, crc32.Checksum(newer, crc32.MakeTable(crc32.Castagnoli))))
	must(t, c.Bus().ECS.Send(t.Context(), bus.ECSMessage{Attempt: agent.Attempt{TxnID: 2}}))
	must(t, c.Bus().ECS.Send(t.Context(), bus.ECSMessage{Attempt: agent.Attempt{TxnID: 3}}))

	held := &partition{Client: c, topic: c.named(ecsTopic), handle: func(context.Context, envelope.Envelope) error {
		t.Error("a message was taken past the newer one")
		return nil
	}}
	if err := held.fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "upgrade this service") || held.offset != 0 {
		t.Errorf("got %v at offset %d", err, held.offset)
	}
	if got := bustest.Next(t, bustest.Inbox(t, c.Bus().ECS)); got.TxnID != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestShipmentsAreNeverMixedOrCut(t *testing.T) {
	c := open(t, plainOptions(t))
	frame := func(text string) []byte {
		var packed bytes.Buffer
		compressor := snappy.NewBufferedWriter(&packed)
		_, _ = compressor.Write([]byte(text))
		compressor.Close()
		return packed.Bytes()
	}
	chunk := func(shipment string, number int, text string) {
		must(t, c.send(t.Context(), batchesTopic, envelope.Envelope{Chunk: &envelope.Chunk{TxnID: 2, Shipment: shipment, Number: number, Data: frame(text)}}))
	}
	end := func(shipment, first, second string) {
		must(t, c.send(t.Context(), batchesTopic, envelope.Envelope{Manifest: &envelope.Manifest{
			Shipment: bus.Shipment{TxnID: 2}, ID: shipment, Chunks: 2, Checksum: xxhash.Sum64(append(frame(first), frame(second)...)),
		}}))
	}
	chunk("whole", 0, "a")
	chunk("no start", 1, "x")
	chunk("no end", 0, "x")
	chunk("altered", 0, "x")
	chunk("whole", 0, "a")
	chunk("altered", 1, "y")
	chunk("whole", 1, "b")
	for _, spoilt := range []string{"no start", "no end", "altered"} {
		end(spoilt, "x", "x")
	}
	end("whole", "a", "b")
	if got := bustest.Next(t, bustest.Dock(t, c.Bus().Batches)); string(got.Content) != "ab" {
		t.Errorf("got %q", got.Content)
	}
}
