// Package confluent frames messages as Confluent's serializers do, with a zero and the ID of a
// schema, and asks a schema registry what an ID means. It knows no encoding.
package confluent

import (
	"errors"
	"math"

	"github.com/weir/weir/internal/connect/registry"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// MaxSize is that of one record's encoding.
const MaxSize = 1 << 20

// headerSize is that of the zero and the ID.
const headerSize = 5

// Settings say how a schema's ID is known.
type Settings struct {
	Registry string `yaml:"registry" doc:"The connection to the schema registry."`
	ID       int    `yaml:"id" doc:"The ID that the schema has there."`
}

// Parser makes a record of what follows a message's header.
type Parser func(body string, records agent.Allocator) (*udr.Record, error)

// Codec is an encoding, with the schema of a format file.
type Codec struct {
	Type   *udr.Type
	Schema registry.Schema
	// Parse reads what was written with that schema, and Resolve makes a parser for another.
	Parse   Parser
	Resolve func(writer registry.Schema) (Parser, error)
	// Append adds what follows the header, for a record of the codec's type.
	Append func(dst []byte, r *udr.Record) ([]byte, error)
}

// Format returns the format of a codec's messages.
func (s Settings) Format(name string, codec Codec) (format.Format, error) {
	if s.ID < 0 || s.ID > math.MaxInt32 {
		return format.Format{}, agent.Mistakef("confluent.id", "an ID is from 1 to %d, not %d", math.MaxInt32, s.ID)
	}
	if s.ID == 0 && s.Registry == "" {
		return format.Format{}, agent.Mistakef("confluent", "set registry to a connection, or id to the ID of the schema")
	}
	return format.Format{
		NewDecoder: func(t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
			return &decoder{Settings: s, codec: codec}, options.RefuseAll(name, t, codec.Type)
		},
		NewEncoder: func(*udr.Type, format.WriteOptions) (format.Encoder, error) {
			return nil, agent.Mistakef("format", "%s sets confluent, so it writes messages and not files; give it to produce", name)
		},
		NewMessageEncoder: func(config agent.Config, topic string) (format.MessageEncoder, error) {
			client, err := s.connect(config)
			e := &encoder{codec: codec, registry: client, subject: topic + "-value", id: s.ID}
			if misfit := e.expect(config.Input()); misfit != nil {
				err = errors.Join(err, agent.Mistakef("format", "%v", misfit))
			}
			return e, err
		},
	}, nil
}

// connect returns nil if there is no registry.
func (s Settings) connect(config agent.Config) (*registry.Client, error) {
	if s.Registry == "" {
		return nil, nil
	}
	client, err := registry.Find(config, s.Registry)
	if mistake, is := errors.AsType[*agent.Mistake](err); is {
		return nil, agent.Mistakef("format", "its registry: %s", mistake.Message)
	}
	return client, err
}
