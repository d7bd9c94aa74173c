// Package kafka is the bus of a cluster. It keeps the messages of one batch on one
// partition, and leaves it to consumer groups to spread the partitions over services.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/envelope"
	"github.com/weir/weir/internal/infra/kafkaconn"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/telemetry"
)

const (
	dialTimeout    = 3 * time.Second
	requestTimeout = 10 * time.Second
)

// Options says how to reach a Kafka.
type Options struct {
	Brokers []string
	TLS     *tls.Config
	// SASL is empty, plain, scram-sha-256 or scram-sha-512.
	SASL, Username, Password string
	// Prefix starts the name of every topic and consumer group.
	Prefix string
	// Partitions is how many a topic is made with.
	Partitions int
	// SpoolDir is where a processor keeps the chunks of a shipment.
	SpoolDir string
}

// Client is a connection to the topics.
type Client struct {
	options Options
	access  kafkaconn.Access
	// link is for the topics that every cluster has, and hostLinks holds a *link for each other that has been used.
	*link
	hostLinks sync.Map
	// outside counts the receivers that have yet to join their consumer group.
	outside atomic.Int32
}

// Open connects, and makes the topics that do not exist.
func Open(ctx context.Context, options Options) (*Client, error) {
	c := &Client{options: options, access: kafkaconn.Access{TLS: options.TLS, DialTimeout: dialTimeout}}
	if options.SASL != "" {
		var err error
		if c.access.SASL, err = kafkaconn.Mechanism(options.SASL, options.Username, options.Password); err != nil {
			return nil, fmt.Errorf("kafka: %w", err)
		}
	}
	c.link = c.newLink(c.named(batchesTopic), c.named(ecsTopic), c.named(eventsTopic), c.named(damagedTopic))
	if err := c.Check(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close closes the connections, once every Receive has returned.
func (c *Client) Close() error {
	err := c.close()
	for _, own := range c.hostLinks.Range {
		err = errors.Join(err, own.(*link).close())
	}
	return err
}

// Bus returns the three topics.
func (c *Client) Bus() bus.Bus {
	return bus.Bus{
		Batches: shipments{c, batchesTopic},
		ECS:     topic[bus.ECSMessage]{c, ecsTopic, func(e *envelope.Envelope) **bus.ECSMessage { return &e.ECS }},
		Events:  topic[bus.EventMessage]{c, eventsTopic, func(e *envelope.Envelope) **bus.EventMessage { return &e.Events }},
	}
}

// byTxnID deals the batches out in turn, which a hash would not.
func byTxnID(message kafka.Message, partitions ...int) int {
	txnID, _ := strconv.ParseUint(string(message.Key), 10, 64) // 0 will do for any other key
	return partitions[txnID%uint64(len(partitions))]
}

func (c *Client) send(ctx context.Context, topic string, e envelope.Envelope) error {
	e.Trace = telemetry.Parent(ctx)
	value, err := envelope.Seal(e)
	if err != nil {
		return err
	}
	key := strconv.AppendInt(nil, e.TxnID(), 10)
	return c.linkTo(c.named(topic)).write(ctx, kafka.Message{Topic: c.named(topic), Key: key, Value: value})
}

// explain says what was being done. It marks every error as transient but those that only a person can fix.
func explain(action string, err error) error {
	if each, isEach := errors.AsType[kafka.WriteErrors](err); isEach {
		err = errors.Join(each...)
	}
	if err == nil {
		return nil
	}
	err = fmt.Errorf("kafka: %s: %w", action, err)
	if kafkaconn.IsDenied(err) || kafkaconn.IsBadMessage(err) {
		return err
	}
	return retry.Transient(err)
}

// topic carries messages that fit in one envelope.
type topic[M any] struct {
	*Client
	name string
	// slot finds the place of an M in an envelope.
	slot func(*envelope.Envelope) **M
}

func (t topic[M]) Send(ctx context.Context, message M) error {
	var e envelope.Envelope
	*t.slot(&e) = &message
	return t.send(ctx, t.name, e)
}

func (t topic[M]) Receive(ctx context.Context, handle func(context.Context, M) error) {
	t.consume(ctx, t.name, func(ctx context.Context, e envelope.Envelope) error {
		if message := *t.slot(&e); message != nil {
			return handle(ctx, *message)
		}
		return errMisplaced
	})
}
