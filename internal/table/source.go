package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/parquettype"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/record/xlsx"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// source reads one file of a table.
type source struct {
	*Table
	path     agent.Path
	workbook bool
	cells    format.Decoder
	fields   []int // for each column, its field among the cells
	mark     int   // the field that marks a deletion
	// undated is when a row begins that does not say.
	undated int64
	// parquet holds the columns of such a file.
	parquet *parquettype.Column
	// exact holds the table's columns that are a DECIMAL there, whose digits no float has blurred.
	exact []int
}

// newSource makes the decoder of a file, and finds each column among its fields.
// A full notice need not have the column that marks deletions.
func (t *Table) newSource(path agent.Path, full bool) (_ *source, err error) {
	s := &source{Table: t, path: path, workbook: xlsx.IsWorkbook(string(path)), mark: none, undated: always.from}
	chosen, options := t.settings.Format, t.settings.ReadOptions
	if s.workbook {
		options.Separator = ","
	}
	switch own := chosen.OwnRoutes(); {
	case chosen.NewDecoder == nil:
		return nil, agent.Mistakef("format", "the format %s can only be written", chosen.Name)
	case len(own) > 1:
		return nil, agent.Mistakef("format", "a table has one type of row, and %s has %d types of data", chosen.Name, len(own))
	case len(own) == 1:
		s.cells, err = chosen.NewDecoder(nil, options)
		return s, errors.Join(s.findColumns(own[0].Type), err)
	}
	asText, err := udr.RecordType(t.row.String(), t.textFields(full)...)
	if err != nil {
		return nil, err
	}
	options.AsText = true
	s.cells, err = chosen.NewDecoder(asText, options)
	return s, errors.Join(s.findColumns(asText), err)
}

// textFields returns each column as a required string. An optional column
// must be in the header too: under another name it would be lost in silence.
func (t *Table) textFields(full bool) []udr.Field {
	fields := make([]udr.Field, len(t.row.Fields()))
	for i, field := range t.row.Fields() {
		fields[i] = udr.Field{Name: field.Name, Type: udr.StringType}
	}
	if d := t.settings.Deletion; d != nil && d.Column != "" {
		if _, isColumn := format.NewFieldFinder(t.row).Find(d.Column); !isColumn {
			fields = append(fields, udr.Field{Name: d.Column, Type: udr.StringType, Optional: full})
		}
	}
	return fields
}

func (s *source) findColumns(cells *udr.Type) error {
	finder := format.NewFieldFinder(cells)
	var mistakes []error
	refuse := func(message string, args ...any) {
		mistakes = append(mistakes, agent.Mistakef("columns", message, args...))
	}
	for i, column := range s.row.Fields() {
		field, found := finder.Find(column.Name)
		s.fields = append(s.fields, field)
		if !found {
			refuse("the format has no field %q%s", column.Name, suggest.Hint(column.Name, cells.FieldNames()))
			continue
		}
		switch given := cells.Fields()[field].Type; {
		case given == udr.StringType:
		case i == s.validTo:
			refuse("declare %s as a string in the format, since only its text shows whether it is a whole day", column.Name)
		case given.Kind() != column.Type.Kind():
			refuse("the format has %s as %s, and the table as %s; make them agree, or declare a string in the format", column.Name, given, column.Type)
		}
	}
	if d := s.settings.Deletion; d != nil && d.Column != "" {
		var found bool
		if s.mark, found = finder.Find(d.Column); !found {
			mistakes = append(mistakes, agent.Mistakef("deletion.column", "the format has no field %q%s", d.Column, suggest.Hint(d.Column, cells.FieldNames())))
		}
	}
	return errors.Join(mistakes...)
}

// readEntries reads a table again if its later rows show how to read earlier ones, as 15/04/2026 does for 01/04/2026.
func (s *source) readEntries(content []byte, found *Faults) []*entry {
	text, err := s.unwrap(content)
	if err != nil {
		found.add(1, err)
		return nil
	}
	s.exact = s.exactColumns()
	habits := new(scalar.Habits)
	entries := s.readRows(text, habits, found)
	if learned, helps := habits.Learned(); helps && len(*found) > 0 {
		*found = nil
		return s.readRows(text, learned, found)
	}
	return entries
}

// maxUnwrapped is far more than any table has.
const maxUnwrapped = 256 << 20

func (s *source) unwrap(content []byte) ([]byte, error) {
	if s.workbook {
		return xlsx.ToCSV(content, s.settings.Sheet)
	}
	method, wrapped := compression.Unwrap(bytes.NewReader(content), s.settings.Format.Unwrapping())
	if method == "" {
		return content, nil
	}
	size, err := io.Copy(io.Discard, io.LimitReader(wrapped, maxUnwrapped+1))
	if size > maxUnwrapped {
		return nil, fmt.Errorf("the file unpacks to more than the limit of %d MiB", maxUnwrapped>>20)
	} else if err != nil {
		return nil, err
	}
	s.parquet = parquettype.Of(wrapped)
	return io.ReadAll(compression.NewReader(method, bytes.NewReader(content)))
}

func (s *source) exactColumns() (columns []int) {
	if s.parquet == nil {
		return nil
	}
	finder := format.NewFieldFinder(s.row)
	for name, stored := range s.parquet.Fields {
		if i, found := finder.Find(name); found && stored.Kind == parquettype.Decimal {
			columns = append(columns, i)
		}
	}
	return columns
}

func (s *source) readRows(text []byte, habits *scalar.Habits, found *Faults) (entries []*entry) {
	in := stream.New(bytes.NewReader(text))
	in.History.Columns = s.parquet
	reader := s.cells.Decode(in, nil)
	values := s.values.Within(habits)
	records := new(arena.Arena)
	row := udr.New(s.row)
	separated, hasCells := reader.(format.Separated)
	for number := int64(1); ; number++ {
		cells, err := reader.Read(records)
		if bad, is := errors.AsType[*agent.BadRecord](err); is {
			found.add(cmp.Or(bad.Line, number), bad)
			_, err = io.Copy(io.Discard, bad.Bytes)
		} else if err == nil && !s.isEmptyRow(cells) {
			cells.Origin.Line = cmp.Or(cells.Origin.Line, number) // in a format with no lines
			habits.Semicolons = hasCells && separated.Separator() == ';'
			entries = append(entries, s.newEntries(cells, row, &values, found)...)
		}
		records.Reset()
		if len(entries) > maxPrefixes && s.allowsLists() {
			err = fmt.Errorf("the table has more than the limit of %d prefixes", maxPrefixes)
		}
		if failure, is := errors.AsType[*format.SourceError](err); is {
			found.add(cmp.Or(failure.Line, number), errors.New(failure.Message))
		} else if err != nil && !errors.Is(err, io.EOF) {
			found.add(1, err)
		}
		if err != nil {
			return entries
		}
	}
}
