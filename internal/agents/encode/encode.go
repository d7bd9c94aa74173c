// Package encode is the agent that turns records into bytes. It is given its
// format, and knows none by name.
package encode

import (
	"encoding/json"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// CodeUnencodable is the error code of a record that the format cannot encode.
const CodeUnencodable = "UNENCODABLE"

// Settings configures the encode agent.
type Settings struct {
	Format format.Format `yaml:"format" shorthand:"true" required:"true" doc:"The format to write: a built-in name, or a format file."`

	format.WriteOptions `yaml:",inline"`
}

// Factory makes encode agents.
var Factory = agent.Define("encode", func(s Settings) *encoder { return &encoder{settings: s} }).
	WithSummary("Turns records into bytes.")

type encoder struct {
	settings Settings
	encoder  format.Encoder
	out      agent.Route
	// extension tells a forwarder what to call its files.
	extension agent.Metric
	// blanks tells it where a file holds its sequence number, if numbered is not nil.
	blanks   agent.Metric
	numbered format.Numbered

	begun  bool // a record of the batch has been written
	buffer []byte
}

func (e *encoder) Configure(c agent.Config) (err error) {
	e.out = c.Output(agent.MainRoute, udr.BytesType)
	e.extension = c.DeclareMetric("extension", udr.StringType)
	chosen := e.settings.Format
	input := c.Input()
	switch {
	case input == nil || input.Kind() != udr.KindRecord:
		err = &agent.Mistake{Message: "expected records; put a decode agent before this one"}
	case chosen.NewEncoder == nil:
		err = agent.Mistakef("format", "the format %s can only be read", chosen.Name)
	default:
		e.encoder, err = chosen.NewEncoder(input, e.settings.WriteOptions)
	}
	if numbered, may := e.encoder.(format.Numbered); may && numbered.HasBlanks() {
		e.numbered = numbered
		e.blanks = c.DeclareMetric(format.BlanksMetric, udr.StringType)
	}
	return err
}

func (e *encoder) Prepare(b agent.Batch) error {
	b.Publish(e.extension, udr.StringValue(e.settings.Format.Extension))
	e.begun = false
	return nil
}

// Consume writes the header together with the first record, since each write
// stands for one record, and a batch with none must write nothing.
func (e *encoder) Consume(b agent.Batch, r *udr.Record) error {
	encoded, err := e.start()
	if err != nil {
		return err
	}
	if encoded, err = e.encoder.Append(encoded, r); err != nil {
		b.Reject(CodeUnencodable, err.Error())
		return nil
	}
	e.buffer, e.begun = encoded, true
	b.Write(e.out, encoded)
	return nil
}

// start returns the buffer, with the header if that has not been written.
func (e *encoder) start() ([]byte, error) {
	if e.begun {
		return e.buffer[:0], nil
	}
	return e.encoder.Begin(e.buffer[:0])
}

// TakesColumns implements [column.Consumer].
func (e *encoder) TakesColumns(agent.Batch) bool {
	_, takes := e.encoder.(column.Encoder)
	return takes
}

// ConsumeColumns implements [column.Consumer].
func (e *encoder) ConsumeColumns(_ column.Batch, in column.Block, out *column.Outcome) (taken bool, _ error) {
	encoded, err := e.start()
	if err != nil {
		return false, err
	}
	e.buffer, taken = e.encoder.(column.Encoder).AppendColumns(encoded, in)
	if taken {
		e.begun, out.Written = true, e.buffer
	}
	return taken, nil
}

// Finish writes the trailer. A file that cannot have one cancels the batch.
func (e *encoder) Finish(b agent.Batch) error {
	if !e.begun {
		return nil
	}
	if trailer, err := e.encoder.End(e.buffer[:0]); err != nil {
		b.Reject(CodeUnencodable, err.Error())
	} else if len(trailer) > 0 {
		b.Write(e.out, trailer)
	}
	if e.numbered == nil {
		return nil
	}
	blanks, err := json.Marshal(e.numbered.Blanks())
	b.Publish(e.blanks, udr.StringValue(string(blanks)))
	return err
}
