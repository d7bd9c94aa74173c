package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

const (
	batchesTopic = "batches"
	ecsTopic     = "ecs"
	eventsTopic  = "events"
	damagedTopic = "damaged"
)

// maxMessage is far above a chunk. It leaves room for the header of a very wide file,
// which travels with a position and with a record that could not be decoded.
const maxMessage = 8 << 20

// A batch that is lost is shipped again, but nothing sends what was staged a second time.
const (
	batchRetention  = time.Hour
	stagedRetention = 30 * 24 * time.Hour
)

func (c *Client) named(topic string) string { return c.options.Prefix + "." + topic }

// Check makes the topics that do not exist, and says why the bus cannot work yet, if so.
func (c *Client) Check(ctx context.Context) error {
	if err := c.makeTopics(ctx); err != nil || c.outside.Load() == 0 {
		return err
	}
	return explain(errors.New("not in the consumer group yet"))
}

func (c *Client) makeTopics(ctx context.Context) error {
	cluster, err := c.client.Metadata(ctx, &kafka.MetadataRequest{})
	if err != nil {
		return explain(err)
	}
	var missing []kafka.TopicConfig
	topics := []string{batchesTopic, ecsTopic, eventsTopic, damagedTopic}
	for topic := range c.batchTopics.Range {
		if topic != batchesTopic {
			topics = append(topics, topic.(string))
		}
	}
	for _, topic := range topics {
		if !slices.ContainsFunc(cluster.Topics, func(t kafka.Topic) bool { return t.Name == c.named(topic) && t.Error == nil }) {
			missing = append(missing, c.configure(topic, len(cluster.Brokers)))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	made, err := c.client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: missing})
	if err != nil {
		return explain(err)
	}
	for name, err := range made.Errors {
		if err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
			return explain(fmt.Errorf("cannot make the topic %s: %w", name, err))
		}
	}
	return nil
}

func (c *Client) configure(topic string, brokers int) kafka.TopicConfig {
	config := kafka.TopicConfig{Topic: c.named(topic), NumPartitions: c.options.Partitions, ReplicationFactor: min(brokers, 3)}
	set := func(name string, value int64) {
		config.ConfigEntries = append(config.ConfigEntries, kafka.ConfigEntry{ConfigName: name, ConfigValue: strconv.FormatInt(value, 10)})
	}
	retention := stagedRetention
	topic, _, _ = strings.Cut(topic, ".")
	switch topic {
	case batchesTopic:
		retention = batchRetention
	case damagedTopic:
		config.NumPartitions = 1
	}
	set("retention.ms", retention.Milliseconds())
	set("segment.ms", retention.Milliseconds()/4) // only a closed segment is deleted
	set("retention.bytes", -1)
	set("max.message.bytes", maxMessage)
	set("min.insync.replicas", int64(max(config.ReplicationFactor-1, 1)))
	if topic != batchesTopic && config.ReplicationFactor < 3 {
		set("flush.messages", 1) // with no second copy, an acknowledgement must mean the disk
	}
	config.ConfigEntries = append(config.ConfigEntries,
		kafka.ConfigEntry{ConfigName: "cleanup.policy", ConfigValue: "delete"},
		kafka.ConfigEntry{ConfigName: "unclean.leader.election.enable", ConfigValue: "false"})
	return config
}
