package kafka

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/internal/infra/retry"
)

// balancer deals the partitions out in turn, and remembers how many it dealt. The
// library's own watcher counts them only afterwards, and so misses a topic that appears
// while the group is forming: nobody would ever read it.
type balancer struct {
	kafka.RoundRobinGroupBalancer
	// prepare makes the topic. The library would have the broker do so, with one partition.
	prepare func() error
	// dealt is set if this process leads the group.
	dealt atomic.Pointer[int]
}

// UserData is called at the start of each attempt to join.
func (b *balancer) UserData() ([]byte, error) {
	b.dealt.Store(nil)
	return nil, b.prepare()
}

func (b *balancer) AssignGroups(members []kafka.GroupMember, partitions []kafka.Partition) kafka.GroupMemberAssignments {
	b.dealt.Store(new(len(partitions)))
	return b.RoundRobinGroupBalancer.AssignGroups(members, partitions)
}

// awaitChange returns when a topic no longer has the given number of partitions, or ctx ends.
func (c *Client) awaitChange(ctx context.Context, topic string, partitions int) {
	for retry.Sleep(ctx, time.Second) == nil {
		cluster, err := c.linkTo(topic).client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
		if err == nil && cluster.Topics[0].Error == nil && len(cluster.Topics[0].Partitions) != partitions {
			return
		}
	}
}
