package csv

import (
	"errors"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// untypedName names the types that are made from a header.
const untypedName = "Row"

type decoder struct {
	dialect delimited.Dialect
	typ     *udr.Type         // nil if only the header can tell
	layout  *delimited.Layout // nil unless the columns are set
}

func newDecoder(t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
	dialect, dialectErr := delimited.NewDialect(options)
	d := &decoder{dialect: dialect, typ: t}
	var typeErr, columnsErr error
	if t != nil {
		typeErr = checkCells(t, t.Fields(), "type")
	}
	if len(options.Columns) > 0 && t != nil {
		d.layout, columnsErr = delimited.MatchSetting(t, options.Columns)
	} else if len(options.Columns) > 0 {
		d.layout, columnsErr = delimited.Strings(untypedName, options.Columns)
		d.typ = d.layout.Type()
	}
	if err := errors.Join(dialectErr, typeErr, columnsErr); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *decoder) Routes() []format.Route { return format.MainRoute(d.typ) }

// Zone implements [format.Zoned].
func (d *decoder) Zone() *localtime.Zone { return d.dialect.Zone() }

func (d *decoder) Decode(in agent.Stream, resume []byte) agent.RecordReader {
	rows, err := d.dialect.Open(in, resume)
	r := &reader{rows: rows, typ: d.typ, layout: d.layout, err: err}
	if err == nil && r.layout == nil && rows.Begun() {
		r.err = r.recallHeader()
	}
	return r
}

type reader struct {
	rows   *delimited.Rows
	typ    *udr.Type
	layout *delimited.Layout // nil until the header is read
	err    error             // why the reader cannot start
}

func (r *reader) Resume() []byte { return r.rows.Resume() }

// Separator implements [format.Separated].
func (r *reader) Separator() byte { return r.rows.Separator() }

func (r *reader) Read(records agent.Allocator) (*udr.Record, error) {
	if r.err != nil {
		return nil, r.err
	}
	if r.layout == nil {
		if err := r.readHeader(); err != nil {
			return nil, err
		}
	}
	if err := r.rows.Next(); err != nil {
		return nil, err
	}
	record := records.New(r.layout.Type())
	cells, err := r.cells()
	if err != nil {
		return nil, err
	}
	if err := r.rows.Fill(record, r.layout, cells); err != nil {
		return nil, r.rows.Refuse(err)
	}
	return r.rows.Accept(record), nil
}

// cells returns those of the present row or, if that is a header, of the next.
func (r *reader) cells() ([]string, error) {
	r.rows.ChooseSeparator(func(cells []string) bool { return len(cells) == r.layout.Width() })
	cells, fault, err := r.rows.SpanningCells(r.layout.Width())
	switch {
	case err != nil:
		return nil, err
	case fault != nil:
		return nil, r.rows.Refuse(fault)
	case len(cells) > 1 && r.rows.RepeatsHeader():
		return nil, r.rows.Refuse(errors.New("the line repeats the header; remove it"))
	case r.rows.Begun():
		return cells, nil
	}
	// The columns are set, but the file may have a header all the same.
	if isHeader, err := r.layout.IsHeader(cells); err != nil {
		return nil, r.rows.Fail(err)
	} else if isHeader {
		r.rows.TakeHeader()
		if err := r.rows.Next(); err != nil {
			return nil, err
		}
		return r.cells()
	}
	return cells, nil
}

func (r *reader) readHeader() error {
	err := r.rows.Next()
	if err == nil {
		err = r.rows.FindHeader(r.matcher())
	}
	if bad, is := errors.AsType[*agent.BadRecord](err); is {
		return r.rows.Fail(errors.New("expected a header, but " + bad.Message))
	} else if err != nil {
		return err
	}
	names, fault, err := r.rows.SpanningCells(0)
	if err != nil {
		return err
	}
	if fault == nil && r.typ == nil {
		fault = r.rows.CheckUntypedHeader(names)
	}
	if fault == nil {
		fault = r.useHeader(names)
	}
	if fault != nil {
		return r.rows.ExplainHeader(r.typ, names, fault)
	}
	r.rows.TakeHeader()
	return nil
}

func (r *reader) matcher() delimited.Matcher {
	if r.typ == nil {
		return nil
	}
	return func(names []string) (*delimited.Layout, error) { return delimited.Match(r.typ, names) }
}

func (r *reader) recallHeader() error {
	names, err := r.rows.Header()
	if err != nil {
		return err
	}
	if names == nil {
		return r.rows.Fail(errors.New("reading starts within the file, and its header is not known; set columns"))
	}
	if err := r.useHeader(names); err != nil {
		return r.rows.Fail(errors.New("in the file's header: " + err.Error() + "; set columns"))
	}
	return nil
}

func (r *reader) useHeader(names []string) (err error) {
	if r.typ == nil {
		r.layout, err = delimited.Strings(untypedName, names)
	} else {
		r.layout, err = delimited.Match(r.typ, names)
	}
	return err
}
