package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/segmentio/kafka-go"
)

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
