// Package jsonl reads and writes JSON objects: one on each line or, with a format file,
// the elements of one array. Numbers never pass through a float unless their field is
// one. It knows nothing of what the objects mean.
package jsonl

import (
	"cmp"
	"errors"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/parquettype"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Format is JSON Lines. With no type, each record has the type that its line shows.
var Format = format.Format{Name: "jsonl", Extension: "jsonl", Goal: wrapping.Objects, NewDecoder: newDecoder, NewEncoder: newEncoder}

type decoder struct {
	typ       *udr.Type
	skipLines int
	asText    bool
	loneItems bool
	values    scalar.Parser
}

func newDecoder(t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
	values, err := scalar.NewParser(options)
	err = errors.Join(err, lines.CheckOptions(options), options.RefuseColumns("jsonl"))
	if err != nil {
		return nil, err
	}
	return &decoder{t, options.SkipLines, options.AsText, options.LoneItems, values}, nil
}

func (d *decoder) Routes() []format.Route { return format.MainRoute(d.typ) }

func (d *decoder) Decode(in agent.Stream, resume []byte) agent.RecordReader {
	r := &reader{typ: d.typ}
	r.source, _ = in.(columned)
	r.err = format.RestoreState(resume, &r.state)
	r.lines = lines.NewReader(in, d.skipLines, r.state.State)
	r.converter = converter{values: d.values.Within(&r.state.Habits), inferred: d.typ == nil, asText: d.asText, loneItems: d.loneItems}
	return r
}

// Zone implements [format.Zoned].
func (d *decoder) Zone() *localtime.Zone { return d.values.Zone() }

// state is the stored form of a reader.
type state struct {
	lines.State
	Habits scalar.Habits `json:"habits,omitzero"`
	// Columns is kept for the replay of a line that was a row of a Parquet file.
	Columns *parquettype.Column `json:"columns,omitempty"`
}

type reader struct {
	typ       *udr.Type
	source    columned // or nil
	state     state
	lines     *lines.Reader
	scanner   scanner
	inferrer  inferrer
	converter converter
	err       error // why the reader cannot start
}

func (r *reader) Resume() []byte {
	r.state.State = r.lines.State
	r.state.Columns = r.columns()
	return format.SaveState(r.state)
}

func (r *reader) columns() *parquettype.Column {
	if r.source == nil {
		return r.state.Columns
	}
	return cmp.Or(r.source.Columns(), r.state.Columns)
}

func (r *reader) Read(records agent.Allocator) (*udr.Record, error) {
	if r.err != nil {
		return nil, r.err
	}
	line, err := r.lines.Next()
	if err != nil {
		return nil, err
	}
	record, err := r.decode(line, records)
	if err != nil {
		return nil, r.lines.Refuse(err)
	}
	return r.lines.Accept(record), nil
}

func (r *reader) decode(line string, records agent.Allocator) (*udr.Record, error) {
	object, err := r.scanner.scan(line)
	if err != nil {
		return nil, err
	}
	restore(object, r.columns())
	t := r.typ
	if t == nil {
		if t, err = r.inferrer.typeOf(object); err != nil {
			return nil, err
		}
	}
	record := records.New(t)
	return record, r.converter.fill(record, object)
}
