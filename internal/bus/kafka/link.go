package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/segmentio/kafka-go"
)

// link is the connections for some topics. Its transport keeps asking for their metadata alone,
// since that of all topics on a shared Kafka can be very large.
type link struct {
	transport *kafka.Transport
	client    *kafka.Client
	writer    *kafka.Writer
}

func (c *Client) newLink(topics ...string) *link {
	address := kafka.TCP(c.options.Brokers...)
	transport := c.access.Transport(topics)
	return &link{
		transport: transport,
		client:    &kafka.Client{Addr: address, Transport: transport, Timeout: requestTimeout},
		writer: &kafka.Writer{
			Addr: address, Transport: transport, Balancer: kafka.BalancerFunc(byTxnID), RequiredAcks: kafka.RequireAll,
			BatchSize: 1, BatchBytes: maxMessage, MaxAttempts: 4, WriteTimeout: requestTimeout,
		},
	}
}

// linkTo takes a topic's whole name. The topic of a host has a link of its own.
func (c *Client) linkTo(topic string) *link {
	if slices.Contains(c.transport.MetadataTopics, topic) {
		return c.link
	}
	own, known := c.hostLinks.Load(topic)
	if !known {
		own, _ = c.hostLinks.LoadOrStore(topic, c.newLink(topic))
	}
	return own.(*link)
}

// forget has the next request ask anew who leads each partition, which the transport does not do after an error.
func (l *link) forget() { l.transport.CloseIdleConnections() }

func (l *link) write(ctx context.Context, message kafka.Message) error {
	err := l.writer.WriteMessages(ctx, message)
	if err != nil && ctx.Err() == nil {
		l.forget()
	}
	return explain("send to "+message.Topic, err)
}

// probe reaches a broker, which a request for metadata does not, since the transport answers that from memory.
func (l *link) probe(ctx context.Context) error {
	answer, err := l.client.ApiVersions(ctx, new(kafka.ApiVersionsRequest))
	if err != nil {
		return explain("reach a broker", err)
	}
	return explain("reach a broker", answer.Error)
}

// missing returns those of its topics that did not exist when it last asked.
func (l *link) missing(ctx context.Context) (names []string, _ error) {
	cluster, err := l.client.Metadata(ctx, &kafka.MetadataRequest{Topics: l.transport.MetadataTopics})
	if err != nil {
		l.forget()
		return nil, explain("list the topics", err)
	}
	for _, topic := range cluster.Topics {
		if errors.Is(topic.Error, kafka.UnknownTopicOrPartition) {
			names = append(names, topic.Name)
		} else if topic.Error != nil {
			l.forget()
			return nil, explain("find the topic "+topic.Name, topic.Error)
		}
	}
	return names, nil
}

func (l *link) close() error {
	defer l.forget()
	return l.writer.Close()
}
