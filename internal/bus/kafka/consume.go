package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/envelope"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/telemetry"
)

const (
	// sessionTimeout is how soon the partitions of a dead service go to the others.
	sessionTimeout = 8 * time.Second
	fetchWait      = 2 * time.Second
	fetchSize      = 2 << 20
)

var errMisplaced = errors.New("it does not belong on this topic")

type handler func(context.Context, envelope.Envelope) error

// consume hands each message of this process's partitions to handle until ctx ends.
func (c *Client) consume(ctx context.Context, topic string, handle handler) {
	dealer := &balancer{prepare: func() error { return c.makeTopicAnew(ctx, c.named(topic)) }}
	group, _ := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{ // it refuses only what is missing here
		ID: c.named(topic), Brokers: c.options.Brokers, Topics: []string{c.named(topic)},
		Dialer:         c.access.Dialer(),
		GroupBalancers: []kafka.GroupBalancer{dealer},
		SessionTimeout: sessionTimeout, RebalanceTimeout: sessionTimeout, HeartbeatInterval: time.Second / 2,
		JoinGroupBackoff: time.Second, StartOffset: kafka.FirstOffset,
	})
	defer group.Close()
	c.outside.Add(1)
	joined := sync.OnceFunc(func() { c.outside.Add(-1) })
	defer joined()
	for ctx.Err() == nil {
		generation, err := group.Next(ctx)
		if err != nil {
			if ctx.Err() == nil {
				slog.WarnContext(ctx, "cannot join the consumer group yet", "topic", c.named(topic), "error", err)
			}
			continue
		}
		joined()
		assigned := generation.Assignments[c.named(topic)]
		slog.InfoContext(ctx, "joined the consumer group", "topic", c.named(topic), "partitions", len(assigned))
		for _, assignment := range assigned {
			p := &partition{
				Client: c, generation: generation, topic: c.named(topic), id: assignment.ID,
				offset: assignment.Offset, handle: handle, holds: map[holdKey]*hold{},
			}
			during(generation, p.consume)
		}
		if dealt := dealer.dealt.Load(); dealt != nil {
			during(generation, func(ctx context.Context) { c.awaitChange(ctx, c.named(topic), *dealt) })
		}
	}
}

// during runs work until the generation ends, and ends the generation if work returns.
func during(generation *kafka.Generation, work func(context.Context)) {
	generation.Start(func(lasting context.Context) {
		// The context of a generation is not one that others can be derived from.
		ctx, stop := context.WithCancel(context.Background())
		go func() { <-lasting.Done(); stop() }()
		work(ctx)
	})
}

// partition is one that this process reads during one generation of its group.
type partition struct {
	*Client
	generation *kafka.Generation
	topic      string
	id         int
	offset     int64 // of the next message
	handle     handler
	holds      map[holdKey]*hold
}

// message is a record of a partition.
type message struct {
	offset   int64
	value    []byte
	envelope envelope.Envelope
	// unreadable is why there is no envelope.
	unreadable error
}

func (p *partition) consume(ctx context.Context) {
	defer telemetry.Lag(ctx, p.topic, p.id, 0)

	fetch := func() error { return retry.Transient(p.fetch(ctx)) }
	warn := func(err error) {
		slog.WarnContext(ctx, "a partition is waiting", "topic", p.topic, "partition", p.id, "offset", p.offset, "error", err)
	}
	for ctx.Err() == nil {
		_ = retry.Do(ctx, fetch, warn) // it fails only when ctx ends
	}
}

// fetch deals with the next messages, up to the first for which the partition has to wait.
func (p *partition) fetch(ctx context.Context) error {
	defer p.commitSince(p.firstUnfinished())
	if err := p.retryHolds(ctx); err != nil {
		return err
	}
	fetched, err := p.request(ctx, p.offset, fetchSize)
	if errors.Is(err, kafka.OffsetOutOfRange) {
		p.offset = kafka.FirstOffset // the log has lost its start or its end, and a repeat does no harm
	}
	if err != nil {
		return err
	}
	defer p.reportLag(ctx, fetched)
	for m, err := range messagesFrom(p.offset, fetched) {
		if err != nil || ctx.Err() != nil {
			return err
		}
		if err := p.deliverOrHold(ctx, m); err != nil {
			return err
		}
		p.offset = m.offset + 1
	}
	return nil
}

func (p *partition) request(ctx context.Context, offset, maxBytes int64) (*kafka.FetchResponse, error) {
	l := p.linkTo(p.topic)
	fetched, err := l.client.Fetch(ctx, &kafka.FetchRequest{
		Topic: p.topic, Partition: p.id, Offset: offset, MinBytes: 1, MaxBytes: maxBytes, MaxWait: fetchWait,
	})
	if err == nil {
		err = fetched.Error
	}
	if err != nil && ctx.Err() == nil {
		l.forget()
	}
	return fetched, err
}

// messagesFrom leaves out those before an offset, since a fetch starts with a whole batch of records.
func messagesFrom(offset int64, fetched *kafka.FetchResponse) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		for {
			record, err := fetched.Records.ReadRecord()
			if errors.Is(err, io.EOF) {
				return
			}
			var m message
			if err == nil {
				m.offset = record.Offset
				m.value, err = take(record)
			}
			if err != nil {
				yield(m, err)
				return
			}
			if m.offset < offset {
				continue
			}
			m.envelope, m.unreadable = envelope.Open(m.value)
			if !yield(m, nil) {
				return
			}
		}
	}
}

// take returns the value of a record, and frees the client's buffers.
func take(record *kafka.Record) ([]byte, error) {
	if record.Key != nil {
		defer record.Key.Close()
	}
	if record.Value != nil {
		defer record.Value.Close()
	}
	return kafka.ReadAll(record.Value)
}

// reportLag counts from the first message that is held back, so that monitoring shows it.
func (p *partition) reportLag(ctx context.Context, fetched *kafka.FetchResponse) {
	telemetry.Lag(ctx, p.topic, p.id, fetched.HighWatermark-max(p.firstUnfinished(), fetched.LogStartOffset))
}

func (p *partition) commitSince(before int64) {
	if first := p.firstUnfinished(); first != before && first != kafka.FirstOffset {
		// If this fails, the messages come again, which does no harm.
		_ = p.generation.CommitOffsets(map[string]map[int]int64{p.topic: {p.id: first}})
	}
}

func (p *partition) deliver(ctx context.Context, m message) error {
	if errors.Is(m.unreadable, envelope.ErrNewer) {
		return fmt.Errorf("%w; upgrade this service", m.unreadable)
	}
	if m.unreadable != nil {
		return p.setAside(ctx, m.offset, m.value, m.unreadable)
	}
	err := p.handle(telemetry.WithParent(ctx, m.envelope.Trace), m.envelope)
	if errors.Is(err, errMisplaced) {
		return p.setAside(ctx, m.offset, m.value, err)
	}
	return err
}

func (p *partition) place(offset int64) string { return fmt.Sprintf("%s/%d@%d", p.topic, p.id, offset) }

func (p *partition) setAside(ctx context.Context, offset int64, value []byte, cause error) error {
	place := p.place(offset)
	err := p.write(ctx, kafka.Message{Topic: p.named(damagedTopic), Key: []byte(place), Value: value[:min(len(value), maxMessage-1<<10)]})
	if err != nil {
		return err
	}
	return p.Bus().Events.Send(ctx, bus.EventMessage{Events: []batch.Event{{
		ID: place, Time: time.Now().UTC(), Type: batch.TypeAlert, Level: batch.Warning, Agent: alertAgent,
		Message: fmt.Sprintf("the message at %s is damaged, and was set aside on %s: %v", place, p.named(damagedTopic), cause),
	}}})
}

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
