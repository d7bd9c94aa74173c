package records

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Input is a stream to be read, and all that a [Source] needs for that.
type Input struct {
	agent.Stream
	// Resume is what [Cursor.Resume] returned where the stream starts, or nil.
	Resume []byte
	// Alone means that the stream is the bytes of one bad record, and Resume is from just after it.
	Alone  bool
	Values *Values
	Habits *scalar.Habits
}

// Opener starts to read. The source can say where to resume even if there is an error.
type Opener func(Input) (Source, error)

// Source shows one row at a time, which stays unconsumed until it is accepted or refused.
type Source interface {
	// Next moves to the next row, and returns the first of the candidates whose keys it
	// has, or nil. fault is what is wrong with the row, if that is known already. The
	// errors are those of [agent.RecordReader.Read].
	Next(candidates []*Record) (r *Record, fault, err error)
	// Fill sets all the fields that it can, so that totals stay right, and returns the
	// first fault. That may be [ErrConsumed], a [*format.SourceError] or, if the rest of the
	// row is yet to be written, [io.EOF].
	Fill(row *udr.Record) error
	Cursor
}

// Cursor is the place of a source's present row.
type Cursor interface {
	// Accept consumes the row, and makes it the origin of decoded.
	Accept(decoded *udr.Record) *udr.Record
	// Refuse consumes the row, and returns it as a [*agent.BadRecord].
	Refuse(cause error) error
	// Fail returns a [*format.SourceError] at the row.
	Fail(cause error) error
	// Resume returns the source's state, as JSON.
	Resume() []byte
}

// ErrConsumed means that a row turned out to be the source's own, such as the names of its columns.
var ErrConsumed = errors.New("the row is no record")

// Unknown returns the fault of a row that has the keys of none of the candidates. found
// is the row, written for a message.
func Unknown(candidates []*Record, found string) error {
	var expected []string
	for _, r := range candidates {
		keys := make([]string, len(r.Keys))
		for i, key := range r.Keys {
			keys[i] = key.Name + " " + strings.Join(key.settings.Value, " or ")
		}
		expected = append(expected, fmt.Sprintf("%s (%s)", r.Name, strings.Join(keys, ", ")))
	}
	return fmt.Errorf("expected a row of %s but found %s", strings.Join(expected, ", "), found)
}

type decoder struct {
	file    *File
	open    Opener
	values  *Values
	framing bool
}

func (file *File) newDecoder(syntax Syntax, t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
	var typeErr error
	if own := file.Main().Type; t != nil && t != own {
		typeErr = agent.Mistakef("type", "the format %s has its own type, %s; remove type", file.name, own)
	}
	values, valuesErr := file.newValues(options)
	open, syntaxErr := syntax.NewOpener(options)
	if err := errors.Join(typeErr, valuesErr, syntaxErr); err != nil {
		return nil, err
	}
	return &decoder{file, open, values, options.Framing}, nil
}

func (d *decoder) Routes() []format.Route {
	var routes []format.Route
	for _, r := range d.file.Records {
		if r.Role == Data {
			routes = append(routes, format.Route{Name: d.file.routeOf(r), Type: r.Type})
		}
	}
	return routes
}

// Zone implements [format.Zoned].
func (d *decoder) Zone() *localtime.Zone { return d.values.parsers[0].Zone() }

func (d *decoder) Decode(in agent.Stream, resume []byte) agent.RecordReader {
	r := &reader{in: in, outline: newOutline(d.file), framing: d.framing}
	r.framed = d.file.header != nil || d.file.trailer != nil || d.file.nested
	stateErr := format.RestoreState(resume, &r.state)
	r.alone = r.state.Refused > 0 && r.state.RefusedAt == in.Offset()
	var openErr error
	r.source, openErr = d.open(Input{in, r.state.Source, r.alone, d.values.within(&r.state.Habits), &r.state.Habits})
	r.err = cmp.Or(stateErr, r.outline.restore(r.state), openErr)
	return r
}

type reader struct {
	in      agent.Stream
	source  Source
	outline outline
	state   state
	// alone means that one bad record is read again, so the rest of its file is not missing.
	alone bool
	// framed means that the file has more than rows of data that stand alone.
	framed  bool
	framing bool
	err     error // why the reader cannot start
}

// Separator implements [format.Separated]. It returns 0 if the rows have none.
func (r *reader) Separator() byte {
	if separated, is := r.source.(format.Separated); is {
		return separated.Separator()
	}
	return 0
}

func (r *reader) Resume() []byte {
	if !r.alone && r.outline.awaitsTrailer() {
		format.ExpectMore(r.in)
	}
	r.state.Source = r.source.Resume()
	r.outline.save(&r.state)
	return format.SaveState(r.state)
}

func (r *reader) Read(allocator agent.Allocator) (*udr.Record, error) {
	for r.err == nil {
		record, fault, err := r.source.Next(r.outline.candidates())
		if err == nil && record == nil {
			err = r.source.Refuse(fault)
		}
		if err != nil {
			return nil, r.stop(err)
		}
		if row, err := r.take(record, fault, allocator); row != nil || err != nil {
			return row, err
		}
	}
	return nil, r.err
}

// take consumes the present row. It returns nothing for one that is no record.
func (r *reader) take(record *Record, fault error, allocator agent.Allocator) (*udr.Record, error) {
	var row *udr.Record
	if record.Role == Data {
		row = allocator.New(record.Type)
	} else { // a batch's allocator would hold every row of a file that is all framing
		row = udr.New(record.Type)
	}
	missing := r.outline.carry(record, row)
	if missing != nil {
		fault = fmt.Errorf("there is no sound %s row above this %s row", missing.Name, record.Name)
	} else if fault == nil {
		fault = r.source.Fill(row)
	}
	if fault != nil {
		if _, fatal := errors.AsType[*format.SourceError](fault); fatal || errors.Is(fault, io.EOF) {
			return nil, fault
		} else if errors.Is(fault, ErrConsumed) {
			return nil, nil
		}
	}
	if !r.alone && r.framed {
		if err := r.follow(record, row, fault, missing); err != nil {
			return nil, r.source.Fail(err)
		}
	}
	if fault != nil {
		return nil, r.count(r.source.Refuse(fault))
	}
	r.source.Accept(row)
	if record.Role != Data && !r.framing {
		return nil, nil
	}
	return row, nil
}

// follow checks a row against the file's outline, and says why the file cannot be trusted if it cannot.
func (r *reader) follow(record *Record, row *udr.Record, fault error, missing *Record) error {
	if err := r.outline.admit(record); err != nil {
		return err
	}
	if missing != nil && missing.Role != Data {
		return fault
	}
	if fault != nil && record.Role != Data {
		return fmt.Errorf("in the %s %s: %w", record.Role, record.Name, fault)
	}
	r.outline.pass(record, row, fault == nil)
	if record.Role != Trailer {
		return nil
	}
	err := r.outline.sums.check(record, row)
	if err != nil && r.state.Refused > 0 {
		return fmt.Errorf("%w; some rows could not be read (%d, the last at offset %d), and weir decode names them", err, r.state.Refused, r.state.RefusedAt)
	}
	return err
}

// stop deals with the end of the input, and with a row of no known type.
func (r *reader) stop(cause error) error {
	bad, isBad := errors.AsType[*agent.BadRecord](cause)
	switch file := r.outline.file; {
	case r.alone:
	case isBad && file.header != nil && !r.outline.begun && bad.Line > 0:
		return &format.SourceError{Line: bad.Line, Offset: bad.Offset, Message: bad.Message + "; if the line is a title, set skip_lines"}
	case isBad && (file.nested || r.outline.ended || file.header != nil && !r.outline.begun):
		// It may be a header or a parent, and the rows below would be taken for another's.
		return &format.SourceError{Line: bad.Line, Offset: bad.Offset, Message: bad.Message}
	case errors.Is(cause, io.EOF) && AtEnd(r.in):
		if err := r.outline.checkEnded("the end of the file"); err != nil {
			return r.source.Fail(err)
		}
	}
	return r.count(cause)
}

func (r *reader) count(cause error) error {
	if bad, isBad := errors.AsType[*agent.BadRecord](cause); isBad {
		r.state.Refused, r.state.RefusedAt = r.state.Refused+1, bad.Offset
	}
	return cause
}

// AtEnd reports whether all of a source has been consumed, and it will not grow.
func AtEnd(in agent.Stream) bool { return in.Window() == "" && errors.Is(in.Fill(), io.EOF) }
