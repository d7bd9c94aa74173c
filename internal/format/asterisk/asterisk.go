// Package asterisk reads the call records that an Asterisk PBX writes to
// Master.csv. It knows nothing of which calls are charged, or how.
package asterisk

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Format is every layout of cdr_csv and, with its columns named, that of cdr_custom.
var Format = format.Format{Name: "asterisk", NewDecoder: newDecoder}

// namesInHeader is how many cells must name a field for a line to be a header.
const namesInHeader = fewestColumns / 2

var callFields = format.NewFieldFinder(callType)

type decoder struct {
	dialect delimited.Dialect
	columns *delimited.Layout // nil unless they are set
}

func newDecoder(t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
	dialect, dialectErr := delimited.NewDialect(options)
	var columns *delimited.Layout
	var typeErr, columnsErr error
	if t != nil && t != callType {
		typeErr = agent.Mistakef("type", "the format asterisk has its own type, %s; remove type, or use the format csv", callType)
	}
	if len(options.Columns) > 0 {
		columns, columnsErr = delimited.MatchSetting(callType, options.Columns)
	}
	if err := errors.Join(dialectErr, typeErr, columnsErr); err != nil {
		return nil, err
	}
	if columns != nil {
		columns = keepingEmpty(columns)
	}
	return &decoder{dialect, columns}, nil
}

func (d *decoder) Routes() []format.Route { return format.MainRoute(callType) }

func (d *decoder) Decode(in agent.Stream, resume []byte) agent.RecordReader {
	rows, err := d.dialect.Open(in, resume)
	r := &reader{rows: rows, columns: d.columns, named: d.columns, err: err}
	if err == nil && d.columns == nil {
		r.err = r.recallHeader()
	}
	return r
}

type reader struct {
	rows    *delimited.Rows
	columns *delimited.Layout // from the settings
	named   *delimited.Layout // from the settings or a header; nil if each line must tell
	err     error             // why the reader cannot start
}

func (r *reader) Resume() []byte { return r.rows.Resume() }

func (r *reader) Read(records agent.Allocator) (*udr.Record, error) {
	if r.err != nil {
		return nil, r.err
	}
	for {
		if err := r.rows.Next(); err != nil {
			return nil, err
		}
		cells, err := r.rows.Cells()
		if err != nil {
			return nil, r.rows.Refuse(fmt.Errorf("%w%s", err, r.rows.SeparatorHint(fewestColumns)))
		}
		call := records.New(callType)
		if err = r.fill(call, cells); err == nil {
			err = checkUnedited(call)
		}
		if err == nil {
			return r.rows.Accept(call), nil
		}
		if !isHeader(cells) {
			return nil, r.rows.Refuse(err)
		}
		if err := r.takeHeader(cells); err != nil {
			return nil, err
		}
	}
}

func (r *reader) fill(call *udr.Record, cells []string) error {
	if r.named != nil {
		return r.rows.Fill(call, r.named, cells)
	}
	layout, err := standardLayout(cells)
	if err == nil {
		err = r.rows.Fill(call, layout, cells)
	}
	if err == nil {
		return nil
	}
	if hint := r.rows.SeparatorHint(fewestColumns); hint != "" {
		return fmt.Errorf("%w%s", err, hint)
	}
	if strings.Join(cells[1:], "") == "" {
		return fmt.Errorf("expected a call but found only %s; if it is a title, set skip_lines", format.Quote(cells[0]))
	}
	return fmt.Errorf("%w (for another order than cdr_csv's, such as cdr_custom's, set columns)", err)
}

// checkUnedited refuses what an editor or a spreadsheet can do to the strings on
// which a charge depends.
func checkUnedited(call *udr.Record) error {
	for _, i := range [...]int{srcField, dstField, uniqueidField} {
		if err := scalar.CheckDigitsKept(call.At(i).Text()); err != nil {
			return fmt.Errorf("%s: %w", callType.Fields()[i].Name, err)
		}
	}
	if disposition := call.At(dispositionField).Text(); strings.TrimSpace(disposition) != disposition {
		return fmt.Errorf("disposition: %s has spaces round it; remove them", format.Quote(disposition))
	}
	return nil
}

func isHeader(cells []string) bool {
	names := 0
	for _, cell := range cells {
		if _, found := callFields.Find(cell); found {
			names++
		}
	}
	return names >= namesInHeader
}

// takeHeader lets a header name the columns of the lines below it, unless the settings do.
func (r *reader) takeHeader(names []string) error {
	if r.columns != nil {
		if _, err := r.columns.IsHeader(names); err != nil {
			return r.rows.Fail(err)
		}
	} else if err := r.useHeader(names); err != nil {
		return err
	}
	r.rows.TakeHeader()
	return nil
}

func (r *reader) recallHeader() error {
	names, err := r.rows.Header()
	if names == nil {
		return err
	}
	return r.useHeader(names)
}

func (r *reader) useHeader(names []string) error {
	layout, err := delimited.Match(callType, names)
	if err != nil {
		return r.rows.Fail(fmt.Errorf("in the header: %w; set columns, or else declare a type and use the format csv", err))
	}
	r.named = keepingEmpty(layout)
	return nil
}
