package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/envelope"
	"github.com/weir/weir/internal/outage"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/telemetry"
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
	dealer := new(balancer)
	group, _ := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{ // it refuses only what is missing here
		ID: c.named(topic), Brokers: c.options.Brokers, Topics: []string{c.named(topic)},
		Dialer:         &kafka.Dialer{ClientID: "weir", Timeout: dialTimeout, TLS: c.transport.TLS, SASLMechanism: c.transport.SASL},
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
			p := &partition{c, generation, c.named(topic), assignment.ID, assignment.Offset, handle}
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
}

func (p *partition) consume(ctx context.Context) {
	defer telemetry.Lag(ctx, p.topic, p.id, 0)

	for faults := 0; ctx.Err() == nil; {
		if err := p.fetch(ctx); err == nil || ctx.Err() != nil {
			faults = 0
		} else {
			faults++
			slog.WarnContext(ctx, "a partition is waiting", "topic", p.topic, "partition", p.id, "offset", p.offset, "error", err)
			_ = outage.Sleep(ctx, outage.Pause(faults))
		}
	}
}

// fetch deals with the next messages, up to the first that cannot be dealt with now.
func (p *partition) fetch(ctx context.Context) error {
	fetched, err := p.client.Fetch(ctx, &kafka.FetchRequest{
		Topic: p.topic, Partition: p.id, Offset: p.offset, MinBytes: 1, MaxBytes: fetchSize, MaxWait: fetchWait,
	})
	if err == nil {
		err = fetched.Error
	}
	if errors.Is(err, kafka.OffsetOutOfRange) {
		p.offset = kafka.FirstOffset // the log has lost its start or its end, and a repeat does no harm
	}
	if err != nil {
		return err
	}
	defer p.commitSince(ctx, p.offset, fetched)
	for ctx.Err() == nil {
		record, err := fetched.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		value, err := take(record)
		if record.Offset < p.offset { // a fetch starts with a whole batch of records
			continue
		}
		if err == nil {
			err = p.deliver(ctx, record.Offset, value)
		}
		if err != nil {
			return err
		}
		p.offset = record.Offset + 1
	}
	return nil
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

func (p *partition) commitSince(ctx context.Context, before int64, fetched *kafka.FetchResponse) {
	telemetry.Lag(ctx, p.topic, p.id, fetched.HighWatermark-max(p.offset, fetched.LogStartOffset))
	if p.offset != before {
		// If this fails, the messages come again, which does no harm.
		_ = p.generation.CommitOffsets(map[string]map[int]int64{p.topic: {p.id: p.offset}})
	}
}

func (p *partition) deliver(ctx context.Context, offset int64, value []byte) error {
	e, err := envelope.Open(value)
	if errors.Is(err, envelope.ErrNewer) {
		return fmt.Errorf("%w; upgrade this service", err)
	}
	if err == nil {
		if err = p.handle(telemetry.WithParent(ctx, e.Trace), e); !errors.Is(err, errMisplaced) {
			return err
		}
	}
	return p.setAside(ctx, offset, value, err)
}

func (p *partition) setAside(ctx context.Context, offset int64, value []byte, cause error) error {
	place := fmt.Sprintf("%s/%d@%d", p.topic, p.id, offset)
	err := p.writer.WriteMessages(ctx, kafka.Message{Topic: p.named(damagedTopic), Key: []byte(place), Value: value[:min(len(value), maxMessage-1<<10)]})
	if err != nil {
		return explain(err)
	}
	return p.Bus().Events.Send(ctx, bus.EventMessage{Events: []store.Event{{
		ID: place, Time: time.Now().UTC(), Type: store.TypeAlert, Level: store.Warning, Agent: "bus",
		Message: fmt.Sprintf("the message at %s is damaged, and was set aside on %s: %v", place, p.named(damagedTopic), cause),
	}}})
}
