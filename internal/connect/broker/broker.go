// Package broker reaches a Kafka that a connection names. It knows nothing of weir's own bus.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/infra/kafkaconn"
	"github.com/weir/weir/pkg/agent"
)

// Cluster is a Kafka, as the user of one topic sees it. It connects when it is first used.
type Cluster struct {
	profile agent.Connection
	// topics are the only ones whose metadata it asks for. Nil would mean all.
	topics []string

	mu        sync.Mutex
	transport *kafka.Transport
	secret    string
}

// Find returns the Kafka that an agent's setting "connection" names. It does no I/O.
func Find(config agent.Config, name, topic string) (*Cluster, error) {
	profile, err := connect.Find(config, name, connect.Kafka)
	return &Cluster{profile: profile, topics: []string{topic}}, err
}

// Test reaches a Kafka and signs in.
func Test(ctx context.Context, profile agent.Connection) error {
	c := &Cluster{profile: profile, topics: []string{}}
	defer c.Close()
	return c.Do(ctx, func(ctx context.Context, client *kafka.Client) error {
		_, err := client.Metadata(ctx, new(kafka.MetadataRequest))
		return err
	})
}

// Place returns the URL of a topic, with no user and no options.
func (c *Cluster) Place(topic string) string {
	address := connect.AddressOf(c.profile)
	return address.Scheme + "://" + address.Host + "/" + topic
}

// Do calls work once, with a deadline. Its error is transient unless only a person can fix
// it, and holds no secret.
func (c *Cluster) Do(ctx context.Context, work func(context.Context, *kafka.Client) error) error {
	// A broker that does not answer the dial leaves time for the next.
	ctx, cancel := context.WithTimeout(ctx, 3*connect.Timeout)
	defer cancel()
	transport, secret, err := c.open()
	if err == nil {
		brokers := kafka.TCP(strings.Split(connect.AddressOf(c.profile).Host, ",")...)
		err = work(ctx, &kafka.Client{Addr: brokers, Transport: transport})
	}
	if err == nil {
		return nil
	}
	if transport != nil { // so that the next try asks anew who leads each partition
		transport.CloseIdleConnections()
	}
	return connect.Redact(fmt.Errorf("%s: %w", c.profile.Name, classify(err)), secret)
}

func classify(err error) error {
	if kafkaconn.IsDenied(err) || errors.Is(err, kafka.IllegalSASLState) || connect.IsUntrusted(err) || errors.Is(err, agent.ErrFatal) {
		return agent.Fatal(err)
	}
	return agent.Outage(err)
}

func (c *Cluster) open() (_ *kafka.Transport, secret string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil {
		return c.transport, c.secret, nil
	}
	access := kafkaconn.Access{DialTimeout: connect.Timeout}
	if c.secret, err = c.profile.Secret(); err == nil {
		access.SASL, err = c.mechanism()
	}
	if err == nil && connect.AddressOf(c.profile).Scheme == "kafkas" {
		access.TLS, err = connect.TLS(c.profile)
		access.TLS.ServerName = "" // each broker is checked under its own name
	}
	if err == nil {
		c.transport = access.Transport(c.topics)
	}
	return c.transport, c.secret, agent.Fatal(err)
}

func (c *Cluster) mechanism() (sasl.Mechanism, error) {
	address := connect.AddressOf(c.profile)
	user := cmp.Or(c.profile.User, address.User.Username())
	if (user == "") != (c.secret == "") {
		return nil, errors.New("SASL needs both a user and a secret")
	}
	option := cmp.Or(address.RawQuery, "sasl=plain")
	if option == "sasl=plain" && user == "" {
		return nil, nil
	}
	name, isSASL := strings.CutPrefix(option, "sasl=")
	mechanism, err := kafkaconn.Mechanism(name, user, c.secret)
	if !isSASL || errors.Is(err, kafkaconn.ErrMechanism) {
		return nil, errors.New("the only option of a Kafka URL is sasl, which is plain, scram-sha-256 or scram-sha-512")
	}
	return mechanism, err
}

// Close closes the connections.
func (c *Cluster) Close() error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil {
		c.transport.CloseIdleConnections()
	}
	return nil
}

// Partitions returns those of a topic, from what the client last heard.
func Partitions(ctx context.Context, client *kafka.Client, topic string) ([]kafka.Partition, error) {
	metadata, err := client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
	switch {
	case err != nil:
		return nil, err
	case len(metadata.Topics) == 0 || errors.Is(metadata.Topics[0].Error, kafka.UnknownTopicOrPartition):
		return nil, fmt.Errorf("the topic %s does not exist, or the user may not see it", topic)
	}
	return metadata.Topics[0].Partitions, metadata.Topics[0].Error
}
