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
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/envelope"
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
	options   Options
	mechanism sasl.Mechanism
	// link is for the topics that every cluster has, and hostLinks holds a *link for each other that has been used.
	*link
	hostLinks sync.Map
	// outside counts the receivers that have yet to join their consumer group.
	outside atomic.Int32
}

// Open connects, and makes the topics that do not exist.
func Open(ctx context.Context, options Options) (*Client, error) {
	mechanism, err := options.mechanism()
	if err != nil {
		return nil, err
	}
	c := &Client{options: options, mechanism: mechanism}
	c.link = c.newLink(c.named(batchesTopic), c.named(ecsTopic), c.named(eventsTopic), c.named(damagedTopic))
	if err := c.Check(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (o Options) mechanism() (sasl.Mechanism, error) {
	switch o.SASL {
	case "":
		return nil, nil
	case "plain":
		return plain.Mechanism{Username: o.Username, Password: o.Password}, nil
	case "scram-sha-256", "scram-sha-512":
		algorithm := scram.SHA256
		if o.SASL == "scram-sha-512" {
			algorithm = scram.SHA512
		}
		mechanism, err := scram.Mechanism(algorithm, o.Username, o.Password)
		if err != nil { // which would quote the password
			return nil, errors.New("kafka: the user name or the password has a character that SCRAM does not allow")
		}
		return mechanism, nil
	}
	return nil, fmt.Errorf("kafka: the SASL mechanism is plain, scram-sha-256 or scram-sha-512, not %q", o.SASL)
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

// explain marks every error as an outage but those that only a person can mend.
func explain(err error) error {
	if each, isEach := errors.AsType[kafka.WriteErrors](err); isEach {
		err = errors.Join(each...)
	}
	if err == nil {
		return nil
	}
	err = fmt.Errorf("kafka: %w", err)
	code, _ := errors.AsType[kafka.Error](err)
	switch code {
	case kafka.SASLAuthenticationFailed, kafka.UnsupportedSASLMechanism, kafka.TopicAuthorizationFailed,
		kafka.ClusterAuthorizationFailed, kafka.MessageSizeTooLarge, kafka.RecordListTooLarge, kafka.InvalidRecord, kafka.InvalidTopic:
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
