// Package encode is the agent that turns records into bytes. It is given its
// formats, and knows none by name.
package encode

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// CodeUnencodable is the error code of a record that the format cannot spell.
const CodeUnencodable = "UNENCODABLE"

// Settings configures the encode agent.
type Settings struct {
	Format string `yaml:"format" shorthand:"true" required:"true" doc:"The format to write."`

	format.WriteOptions `yaml:",inline"`
}

// Factory makes encode agents that write those of the given formats that can be written.
func Factory(formats ...format.Format) agent.Factory {
	return agent.Define("encode", func(s Settings) *encoder { return &encoder{settings: s, formats: formats} })
}

type encoder struct {
	settings Settings
	formats  []format.Format
	encoder  format.Encoder
	out      agent.Route
	// extension tells a forwarder what to call its files.
	extension agent.Metric

	header []byte // until the batch's first record is written
	buffer []byte
}

func (e *encoder) Configure(c agent.Config) error {
	e.out = c.Output(agent.MainRoute, udr.BytesType)
	e.extension = c.DeclareMetric("extension", udr.StringType)
	chosen, formatErr := e.findWritable()
	var err error
	if input := c.Input(); input == nil || input.Kind() != udr.KindRecord {
		err = &agent.Mistake{Message: "expected records; put a decode agent before this one"}
	} else if chosen.NewEncoder != nil {
		e.encoder, err = chosen.NewEncoder(input, e.settings.WriteOptions)
	}
	return errors.Join(formatErr, err)
}

func (e *encoder) findWritable() (format.Format, error) {
	writable := slices.DeleteFunc(slices.Clone(e.formats), func(f format.Format) bool { return f.NewEncoder == nil })
	if f, err := format.Find(e.settings.Format, e.formats); err != nil || f.NewEncoder != nil {
		return format.Find(e.settings.Format, writable)
	}
	names := make([]string, len(writable))
	for i, f := range writable {
		names[i] = f.Name
	}
	return format.Format{}, agent.Mistakef("format", "the format %s can only be read%s", e.settings.Format, suggest.Hint(e.settings.Format, names))
}

func (e *encoder) Prepare(b agent.Batch) error {
	b.Publish(e.extension, udr.StringValue(e.settings.Format))
	e.header = e.encoder.Header()
	return nil
}

// Consume writes the header together with the first record, since each write
// stands for one record, and a batch with none must write nothing.
func (e *encoder) Consume(b agent.Batch, r *udr.Record) error {
	encoded, err := e.encoder.Append(append(e.buffer[:0], e.header...), r)
	if err != nil {
		b.Reject(CodeUnencodable, err.Error())
		return nil
	}
	e.buffer, e.header = encoded, nil
	b.Write(e.out, encoded)
	return nil
}
