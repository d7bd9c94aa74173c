// Package produce is the forwarder that sends records to a Kafka topic, as JSON, Avro or Protobuf. It sends
// each at least once, under an ID by which a reader can drop a repeat.
package produce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/broker"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/infra/kafkaconn"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	idHeader = "weir-id"
	// writeBytes is well under what a broker takes in one batch, unless it is set otherwise.
	writeBytes = 512 << 10
	// maxMessage is under the size of a request at which a broker hangs up, and gives no reason.
	maxMessage = 32 << 20
)

// Settings configures the Kafka forwarder.
type Settings struct {
	Connection string `yaml:"connection" required:"true" doc:"The Kafka."`
	Topic      string `yaml:"topic" required:"true" doc:"The topic."`
	Key        string `yaml:"key" doc:"The field that is each message's key, and so chooses its partition."`

	Format format.Format `yaml:"format" doc:"A format file of the kind avro or protobuf that sets confluent: JSON unless set."`
}

// Factory makes Kafka forwarders.
var Factory = agent.Define("produce", func(s Settings) *producer { return &producer{Settings: s} }).
	WithSummary("Sends records to a Kafka topic.")

type producer struct {
	Settings
	cluster *broker.Cluster
	key     udr.Path
	encoder format.MessageEncoder
}

func (p *producer) Configure(config agent.Config) (err error) {
	p.cluster, err = broker.Find(config, p.Connection, p.Topic)
	if input := config.Input(); input == nil || input.Kind() != udr.KindRecord {
		return errors.Join(err, agent.Mistakef("", "it takes records, not bytes"))
	}
	err = errors.Join(err, p.chooseEncoder(config))
	if p.Key == "" {
		return err
	}
	var wrongKey error
	p.key, wrongKey = suggest.Setting(config.Input(), "key", p.Key)
	return errors.Join(err, wrongKey)
}

func (p *producer) chooseEncoder(config agent.Config) (err error) {
	switch {
	case p.Format.NewMessageEncoder != nil:
		p.encoder, err = p.Format.NewMessageEncoder(config, p.Topic)
	case p.Format.Name == "" || p.Format.Name == jsonl.Format.Name:
		p.encoder = jsonEncoder{}
	default:
		err = agent.Mistakef("format", "%s writes files; name a format file of the kind avro or protobuf that sets confluent", p.Format.Name)
	}
	return err
}

type jsonEncoder struct{}

func (jsonEncoder) Prepare(context.Context) error { return nil }

func (jsonEncoder) Encode(r *udr.Record) ([]byte, error) {
	line, err := jsonl.Append(nil, r)
	return bytes.TrimSuffix(line, []byte("\n")), err
}

// OwnTypes implements [plan.TypeOwner].
func (p *producer) OwnTypes() (types []*udr.Type) {
	for _, route := range p.Format.OwnRoutes() {
		types = append(types, route.Type)
	}
	return types
}

// Send implements [agent.Sender].
func (p *producer) Send(ctx context.Context, out agent.Outbox) (agent.Delivery, error) {
	if err := p.encoder.Prepare(ctx); err != nil {
		return agent.Delivery{}, err
	}
	var messages []kafka.Message
	var size int
	for m, err := range out.Messages() {
		if err != nil {
			return agent.Delivery{}, err
		}
		message, err := p.messageOf(m)
		if err != nil {
			out.Refuse(m.Number, err.Error())
			continue
		}
		if size+sizeOf(message) > writeBytes {
			if err := p.deliver(ctx, out, messages); err != nil {
				return agent.Delivery{}, err
			}
			messages, size = nil, 0
		}
		messages, size = append(messages, message), size+sizeOf(message)
	}
	return agent.Delivery{Location: fmt.Sprint(p.cluster.Place(p.Topic), "/", out.TxnID())}, p.deliver(ctx, out, messages)
}

func sizeOf(m kafka.Message) int { return len(m.Key) + len(m.Value) + len(m.Headers[0].Value) }

func (p *producer) messageOf(m agent.Message) (kafka.Message, error) {
	value, err := p.encoder.Encode(m.Record)
	message := kafka.Message{
		Value: value, Headers: []kafka.Header{{Key: idHeader, Value: []byte(m.ID)}}, WriterData: m.Number,
	}
	if p.Key != "" {
		if key := p.key.Get(m.Record); !key.IsAbsent() {
			message.Key = []byte(key.String())
		}
	}
	if size := sizeOf(message); size > maxMessage {
		err = fmt.Errorf("the message has %d bytes, which is over the limit of %d MiB", size, maxMessage>>20)
	}
	return message, err
}

// deliver halves what the broker refuses, since it refuses a partition's batch as a whole.
func (p *producer) deliver(ctx context.Context, out agent.Outbox, messages []kafka.Message) error {
	if len(messages) == 0 {
		return nil
	}
	var refused []kafka.Message
	var reason error
	unsent := messages
	err := retry.Briefly(ctx, func() error {
		return p.cluster.Do(ctx, func(ctx context.Context, client *kafka.Client) error {
			err := p.write(ctx, client, unsent)
			each, isEach := errors.AsType[kafka.WriteErrors](err)
			if !isEach {
				return err
			}
			tried := unsent
			unsent, err = nil, nil
			for i, failure := range each {
				if kafkaconn.IsBadMessage(failure) {
					refused, reason = append(refused, tried[i]), failure
				} else if failure != nil {
					unsent, err = append(unsent, tried[i]), failure
				}
			}
			return err
		})
	})
	switch {
	case err != nil || len(refused) == 0:
		return err
	case len(messages) == 1:
		out.Refuse(refused[0].WriterData.(int64), fmt.Sprintf("Kafka has refused the message, of %d bytes: %v", sizeOf(refused[0]), reason))
		return nil
	}
	if err := p.deliver(ctx, out, refused[:len(refused)/2]); err != nil {
		return err
	}
	return p.deliver(ctx, out, refused[len(refused)/2:])
}

// write puts a key on the partition that Java's producer would. The connections outlive the writer.
func (p *producer) write(ctx context.Context, client *kafka.Client, messages []kafka.Message) error {
	if _, err := broker.Partitions(ctx, client, p.Topic); err != nil {
		return err
	}
	writer := &kafka.Writer{
		Addr: client.Addr, Transport: client.Transport, Topic: p.Topic, Balancer: kafka.Murmur2Balancer{}, RequiredAcks: kafka.RequireAll,
		BatchSize: len(messages), BatchBytes: 2 * maxMessage, BatchTimeout: time.Millisecond, MaxAttempts: 1, WriteTimeout: connect.Timeout,
	}
	defer writer.Close()
	return writer.WriteMessages(ctx, messages...)
}

func (p *producer) Close() error { return p.cluster.Close() }

// Locate implements [agent.Locator].
func (p *producer) Locate(system agent.System) agent.Location {
	return agent.Location{Place: connect.PlaceOf(system, p.Connection) + "/" + p.Topic}
}
