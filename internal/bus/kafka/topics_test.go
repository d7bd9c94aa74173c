//go:build cluster

package kafka

import (
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/bus/bustest"
	"github.com/weir/weir/internal/infra/retry"
)

func partitionsOf(t *testing.T, c *Client, topic string) []kafka.Partition {
	t.Helper()
	l := c.newLink(c.named(topic))
	defer l.close()
	cluster, err := l.client.Metadata(t.Context(), new(kafka.MetadataRequest))
	must(t, err)
	must(t, cluster.Topics[0].Error)
	return cluster.Topics[0].Partitions
}

func TestAHostThatListensFirstGetsAWholeTopic(t *testing.T) {
	c := open(t, plainOptions(t))
	bustest.Dock(t, c.Bus().Batches.For("host-1"))
	awaitJoining(c)
	if got := len(partitionsOf(t, c, batchesTopic+".host-1")); got != c.options.Partitions {
		t.Errorf("the topic has %d partitions", got)
	}
}

func TestOnlyItsOwnTopicsAreAskedAfter(t *testing.T) {
	open(t, plainOptions(t))
	c := open(t, plainOptions(t))
	cluster, err := c.client.Metadata(t.Context(), new(kafka.MetadataRequest))
	must(t, err)
	for _, topic := range cluster.Topics {
		if !strings.HasPrefix(topic.Name, c.options.Prefix) {
			t.Errorf("it knows of %s", topic.Name)
		}
	}
}

func TestFromTheFirstBrokersStartToTheLastOnesCrash(t *testing.T) {
	first, err := local.StartKafka(t.TempDir(), local.KafkaOptions{Config: []string{"offsets.topic.replication.factor=2"}})
	must(t, err)
	defer first.Kill()
	options := plainOptions(t)
	options.Brokers = []string{first.Address}
	if _, err := Open(t.Context(), options); !retry.IsTransient(err) || !strings.Contains(err.Error(), "waiting for 2 brokers") {
		t.Fatalf("with one broker of two: %v", err)
	}
	unprivileged := (&Client{options: options}).newLink("any")
	defer unprivileged.close()
	if err := unprivileged.checkCoordinator(t.Context(), "any"); err == nil {
		t.Error("one broker of two passes for all, to a user who may not see its settings")
	}

	second, err := first.StartBroker(t.TempDir(), 2)
	must(t, err)
	defer second.Kill()
	c := open(t, options)
	for _, topic := range []string{batchesTopic, ecsTopic, eventsTopic, damagedTopic} {
		if got := len(partitionsOf(t, c, topic)[0].Replicas); got != 2 {
			t.Errorf("%s has %d replicas", topic, got)
		}
	}

	must(t, c.Check(t.Context()))
	first.Kill()
	second.Kill()
	if err := c.Check(t.Context()); !retry.IsTransient(err) {
		t.Errorf("with no broker left: %v", err)
	}
}
