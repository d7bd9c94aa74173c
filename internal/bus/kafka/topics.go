package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/internal/infra/retry"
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
	err := c.makeTopics(ctx, c.link)
	for _, own := range c.hostLinks.Range {
		if err == nil {
			err = c.makeTopics(ctx, own.(*link))
		}
	}
	if err == nil {
		err = c.probe(ctx)
	}
	if err != nil || c.outside.Load() == 0 {
		return err
	}
	return retry.Transient(errors.New("kafka: not in the consumer group yet"))
}

// makeTopics makes those of a link that do not exist, and waits until the link knows of them.
func (c *Client) makeTopics(ctx context.Context, l *link) error {
	missing, err := l.missing(ctx)
	if err != nil || len(missing) == 0 {
		return err
	}
	if err := c.create(ctx, l, missing); err != nil {
		l.forget()
		return explain("make the topics", err)
	}
	waiting, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return retry.Every(waiting, 50*time.Millisecond, func() error {
		l.forget()
		missing, err := l.missing(ctx)
		if err == nil && len(missing) > 0 {
			return retry.Transient(fmt.Errorf("kafka: the topic %s has been made, but the broker does not know it yet", missing[0]))
		}
		return err
	})
}

// makeTopicAnew does not go by what a link remembers, which may be of a Kafka that has been replaced.
func (c *Client) makeTopicAnew(ctx context.Context, name string) error {
	l := c.newLink(name)
	defer l.close()
	return c.makeTopics(ctx, l)
}

// create asks for the most replicas first, since Kafka also counts a broker that is down for now.
func (c *Client) create(ctx context.Context, l *link, names []string) error {
	least, err := l.leastReplicas(ctx, c.named(batchesTopic))
	if err != nil {
		return err
	}
	for replicas := maxReplicas; replicas >= least; replicas-- {
		if err = c.createWith(ctx, l, names, replicas); !errors.Is(err, kafka.InvalidReplicationFactor) {
			return err
		}
	}
	return fmt.Errorf("waiting for %d brokers, as offsets.topic.replication.factor or default.replication.factor asks: %w", least, err)
}

func (c *Client) createWith(ctx context.Context, l *link, names []string, replicas int) error {
	request := new(kafka.CreateTopicsRequest)
	for _, name := range names {
		request.Topics = append(request.Topics, c.configure(name, replicas))
	}
	made, err := l.client.CreateTopics(ctx, request)
	if err != nil {
		return err
	}
	for name, err := range made.Errors {
		if err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
			return fmt.Errorf("cannot make the topic %s: %w", name, err)
		}
	}
	return nil
}

func (c *Client) configure(name string, replicas int) kafka.TopicConfig {
	config := kafka.TopicConfig{Topic: name, NumPartitions: c.options.Partitions, ReplicationFactor: replicas}
	set := func(name string, value int64) {
		config.ConfigEntries = append(config.ConfigEntries, kafka.ConfigEntry{ConfigName: name, ConfigValue: strconv.FormatInt(value, 10)})
	}
	retention := stagedRetention
	topic, _, _ := strings.Cut(strings.TrimPrefix(name, c.named("")), ".")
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

const maxReplicas = 3

// leastReplicas returns how many a topic must get, so that none is left with one for good because it
// was made while brokers were starting. Kafka does not say how many are to come, but its settings imply it.
func (l *link) leastReplicas(ctx context.Context, group string) (int, error) {
	cluster, err := l.client.Metadata(ctx, new(kafka.MetadataRequest))
	if err != nil {
		return 0, err
	}
	if len(cluster.Brokers) == 0 {
		return 0, errors.New("no broker is ready")
	}
	if len(cluster.Brokers) >= maxReplicas {
		return maxReplicas, nil
	}
	described, err := l.client.DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{{
		ResourceType: kafka.ResourceTypeBroker, ResourceName: strconv.Itoa(cluster.Brokers[0].ID),
		ConfigNames: []string{"offsets.topic.replication.factor", "default.replication.factor"},
	}}})
	if err != nil {
		return 0, err
	}
	least := len(cluster.Brokers)
	if len(described.Resources) == 0 || len(described.Resources[0].ConfigEntries) == 0 { // the user may not see them
		return least, l.checkCoordinator(ctx, group)
	}
	for _, entry := range described.Resources[0].ConfigEntries {
		factor, _ := strconv.Atoi(entry.ConfigValue) // 0, if it is hidden
		least = max(least, factor)
	}
	return min(least, maxReplicas), nil
}

// checkCoordinator fails until there are brokers enough for Kafka's own topic of offsets.
func (l *link) checkCoordinator(ctx context.Context, group string) error {
	found, err := l.client.FindCoordinator(ctx, &kafka.FindCoordinatorRequest{Key: group, KeyType: kafka.CoordinatorKeyTypeConsumer})
	if err == nil && found.Error != nil {
		err = fmt.Errorf("waiting for the brokers that offsets.topic.replication.factor asks for: %w", found.Error)
	}
	return err
}
