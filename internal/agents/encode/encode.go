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
	input    *udr.Type
	out      agent.Route
	// extension tells a forwarder what to call its files.
	extension agent.Metric
	// blanks tells it where the only file holds its sequence number, if that does.
	blanks agent.Metric

	// only is the file of a batch that is not split.
	only   file
	split  split
	buffer []byte
}

// file is one that is being written.
type file struct {
	format.Encoder
	// values tells it from the others of a split.
	values string
	// begun means that it has a record.
	begun bool
}

func (f *file) hasBlanks() bool {
	numbered, may := f.Encoder.(format.Numbered)
	return may && numbered.HasBlanks()
}

// OwnTypes implements [plan.TypeOwner].
func (e *encoder) OwnTypes() (types []*udr.Type) {
	for _, route := range e.settings.Format.OwnRoutes() {
		types = append(types, route.Type)
	}
	return types
}

// RefusesCorrections implements [plan.CorrectionRefuser].
func (e *encoder) RefusesCorrections() string { return e.settings.Format.NoCorrections }

// ChosenFields implements [plan.FieldChooser].
func (e *encoder) ChosenFields() (names []string) {
	for _, own := range e.OwnTypes() {
		names = append(names, own.FieldNames()...)
	}
	return names
}

func (e *encoder) Configure(c agent.Config) (err error) {
	e.out = c.Output(agent.MainRoute, udr.BytesType)
	e.extension = c.DeclareMetric("extension", udr.StringType)
	chosen := e.settings.Format
	e.input = c.Input()
	switch {
	case e.input == nil || e.input.Kind() != udr.KindRecord:
		err = &agent.Mistake{Message: "expected records; put a decode agent before this one"}
	case chosen.NewEncoder == nil:
		err = agent.Mistakef("format", "the format %s can only be read", chosen.Name)
	default:
		e.only.Encoder, err = chosen.NewEncoder(e.input, e.settings.WriteOptions)
		e.split.findFields(e.input)
	}
	if e.only.hasBlanks() {
		e.blanks = c.DeclareMetric(format.BlanksMetric, udr.StringType)
	}
	return err
}

func (e *encoder) Prepare(b agent.Batch) error {
	b.Publish(e.extension, udr.StringValue(e.settings.Format.Extension))
	e.only.begun = false
	if e.splits() {
		e.split.reset()
	}
	return nil
}

func (e *encoder) splits() bool { return len(e.split.fields) > 0 }

func (e *encoder) Consume(b agent.Batch, r *udr.Record) error {
	if e.splits() {
		return e.consumeSplit(b, r)
	}
	taken, err := e.encode(b, &e.only, r)
	if taken {
		b.Write(e.out, e.buffer)
	}
	return err
}

// encode fills the buffer, or rejects the record. The header goes with the first, since each
// write stands for one record, and a batch with none must write nothing.
func (e *encoder) encode(b agent.Batch, f *file, r *udr.Record) (taken bool, _ error) {
	encoded, err := e.start(f)
	if err != nil {
		return false, err
	}
	encoded, refusal := f.Append(encoded, r)
	if refusal == nil {
		e.buffer, f.begun = encoded, true
	} else {
		b.Reject(CodeUnencodable, refusal.Error())
	}
	return refusal == nil, nil
}

// start returns the buffer, with the header if that has not been written.
func (e *encoder) start(f *file) ([]byte, error) {
	if f.begun {
		return e.buffer[:0], nil
	}
	return f.Begin(e.buffer[:0])
}

// TakesColumns implements [column.Consumer].
func (e *encoder) TakesColumns(agent.Batch) bool {
	_, takes := e.only.Encoder.(column.Encoder)
	return takes && !e.splits()
}

// ConsumeColumns implements [column.Consumer].
func (e *encoder) ConsumeColumns(_ column.Batch, in column.Block, out *column.Result) (taken bool, _ error) {
	encoded, err := e.start(&e.only)
	if err != nil {
		return false, err
	}
	e.buffer, taken = e.only.Encoder.(column.Encoder).AppendColumns(encoded, in)
	if taken {
		e.only.begun, out.Written = true, e.buffer
	}
	return taken, nil
}

func (e *encoder) Finish(b agent.Batch) error {
	if e.splits() {
		return e.finishSplit(b)
	}
	if !e.only.begun {
		return nil
	}
	trailer, blanks, err := e.end(b, &e.only)
	if len(trailer) > 0 {
		b.Write(e.out, trailer)
	}
	if blanks != nil {
		b.Publish(e.blanks, udr.StringValue(string(blanks)))
	}
	return err
}

// end returns a file's trailer, and its blanks as JSON. A file that cannot have a trailer cancels the batch.
func (e *encoder) end(b agent.Batch, f *file) (trailer, blanks []byte, _ error) {
	trailer, refusal := f.End(e.buffer[:0])
	if refusal != nil {
		b.Reject(CodeUnencodable, refusal.Error())
	}
	if !f.hasBlanks() {
		return trailer, nil, nil
	}
	blanks, err := json.Marshal(f.Encoder.(format.Numbered).Blanks())
	return trailer, blanks, err
}
