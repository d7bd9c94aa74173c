// Package kafkaconn is what weir's bus and the Kafka agents share: how to reach a broker and
// sign in, and which of its errors no retry can fix. It knows no topic and no message.
package kafkaconn

import (
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

const (
	clientID = "weir"
	// metadataTTL is the deadline for the metadata too.
	metadataTTL = 10 * time.Second
)

// ErrMechanism means that there is no SASL mechanism of that name.
var ErrMechanism = errors.New("the SASL mechanism is plain, scram-sha-256 or scram-sha-512")

// Mechanism returns a way to sign in. Its errors never hold the password.
func Mechanism(name, user, password string) (sasl.Mechanism, error) {
	if name == "plain" {
		return plain.Mechanism{Username: user, Password: password}, nil
	}
	algorithm, known := map[string]scram.Algorithm{"scram-sha-256": scram.SHA256, "scram-sha-512": scram.SHA512}[name]
	if !known {
		return nil, fmt.Errorf("%w, not %q", ErrMechanism, name)
	}
	mechanism, err := scram.Mechanism(algorithm, user, password)
	if err != nil { // which would quote the password
		return nil, errors.New("the user name or the password has a character that SCRAM does not allow")
	}
	return mechanism, nil
}

// Access is how to reach the brokers. TLS and SASL may be nil.
type Access struct {
	TLS         *tls.Config
	SASL        sasl.Mechanism
	DialTimeout time.Duration
}

// Transport returns one that asks for the metadata of these topics alone. Nil would mean all,
// which on a shared Kafka can be very many.
func (a Access) Transport(topics []string) *kafka.Transport {
	return &kafka.Transport{ClientID: clientID, TLS: a.TLS, SASL: a.SASL, DialTimeout: a.DialTimeout, MetadataTopics: topics, MetadataTTL: metadataTTL}
}

// Dialer returns one for a consumer group.
func (a Access) Dialer() *kafka.Dialer {
	return &kafka.Dialer{ClientID: clientID, TLS: a.TLS, SASLMechanism: a.SASL, Timeout: a.DialTimeout}
}

// IsDenied reports whether a broker will not have this user, or this topic.
func IsDenied(err error) bool {
	code, _ := errors.AsType[kafka.Error](err)
	switch code {
	case kafka.SASLAuthenticationFailed, kafka.UnsupportedSASLMechanism, kafka.TopicAuthorizationFailed, kafka.ClusterAuthorizationFailed, kafka.InvalidTopic:
		return true
	}
	return false
}

// IsBadMessage reports whether a broker has refused a message for its size or its content.
func IsBadMessage(err error) bool {
	code, _ := errors.AsType[kafka.Error](err)
	return code == kafka.MessageSizeTooLarge || code == kafka.RecordListTooLarge || code == kafka.InvalidRecord
}
