// Package fixed reads and writes records whose fields stand in fixed columns of text.
// It knows nothing of what the fields mean.
package fixed

import (
	"cmp"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/charset"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/udr"
)

// Kind is the format files whose fields have fixed widths.
var Kind = format.Kind{Name: "fixed", NewDefinition: func() format.Definition { return new(Definition) }}

// Definition is a format file of the kind fixed.
type Definition struct {
	Length   int    `yaml:"length" doc:"The bytes in each row of a file that has no line ends."`
	Ragged   bool   `yaml:"ragged" doc:"A line may lack the spaces at its end."`
	Encoding string `yaml:"encoding" doc:"The encoding of the text, such as windows-1252 or, for EBCDIC, IBM037: UTF-8 unless set."`

	records.LineSettings `yaml:",inline"`
	records.FileSettings `yaml:",inline"`

	Records config.Map[RecordSettings] `yaml:"records" required:"true" doc:"The record types, by name."`
}

// RecordSettings describe one type of row.
type RecordSettings struct {
	records.RecordSettings `yaml:",inline"`

	Fields config.Map[FieldSettings] `yaml:"fields" required:"true" doc:"The fields, from left to right."`
}

// FieldSettings describe one field.
type FieldSettings struct {
	records.FieldSettings `yaml:",inline"`

	Width int    `yaml:"width" required:"true" doc:"How many bytes the field takes."`
	Start int    `yaml:"start" doc:"The column of its first byte, from 1: the one after the last field unless set."`
	Align string `yaml:"align" enum:"left,right,zeros" doc:"The side that the value keeps to, with spaces on the other; zeros is right, with zeros. Numbers have zeros and all else is left, unless set."`
	Sign  string `yaml:"sign" enum:"leading,trailing,overpunch" doc:"Where this number has its sign: leading unless set. With overpunch it shares the last digit, as in COBOL."`
}

// syntax is a compiled definition.
type syntax struct {
	name    string
	length  int // 0 if the rows are lines
	ragged  bool
	framing records.Lines
	charset charset.Charset
	types   []rowType // by record type
}

type rowType struct {
	columns []column
	width   int
}

// column is a field in its place.
type column struct {
	*records.Field
	from, to    int
	align, sign string
}

// Compile implements [format.Definition].
func (d *Definition) Compile(name string) (format.Format, error) {
	file := records.NewFile(name, d.FileSettings)
	find := charset.FindForLines
	if d.Length != 0 {
		find = charset.Find
	}
	encoding, err := find(d.Encoding)
	file.Note(err)
	if d.Length < 0 || d.Length > lines.MaxRecord {
		file.Mistakef("length", "expected 1 to %d bytes, not %d", lines.MaxRecord, d.Length)
	} else if d.Length > 0 && (d.Ragged || d.SkipLines != 0) {
		file.Mistakef("length", "a file with a length has no lines; remove length, or else ragged and skip_lines")
	}
	s := &syntax{name: name, length: d.Length, ragged: d.Ragged, framing: file.Lines(d.LineSettings, encoding), charset: encoding}
	for _, entry := range d.Records {
		s.types = append(s.types, d.compileRow(file.Add(entry.Key, entry.Value.RecordSettings), entry.Value))
	}
	goal := wrapping.Text
	if d.Length > 0 {
		goal = wrapping.Records
	}
	return file.Format(records.Syntax{Extension: "txt", Goal: goal, NewOpener: s.newOpener, NewWriter: s.newWriter})
}

func (d *Definition) compileRow(r *records.Record, s RecordSettings) (t rowType) {
	limit := cmp.Or(max(d.Length, 0), lines.MaxRecord)
	for _, entry := range s.Fields {
		c := newColumn(r.Add(entry.Key, entry.Value.FieldSettings, nil), entry.Value, t.width)
		if t.width <= limit && c.to > limit {
			c.Mistakef("width", "the field ends in column %d, but a row has at most %d", c.to, limit)
		}
		t.columns, t.width = append(t.columns, c), c.to
	}
	return t
}

func newColumn(f *records.Field, s FieldSettings, free int) column {
	c := column{Field: f, from: free, align: s.Align, sign: s.Sign}
	if s.Start > free && s.Start <= lines.MaxRecord {
		c.from = s.Start - 1
	} else if s.Start != 0 {
		f.Mistakef("start", "the first column that is free is %d, not %d", free+1, s.Start)
	}
	c.to = c.from + min(s.Width, lines.MaxRecord+1)
	if s.Width < 1 {
		f.Mistakef("width", "expected a width of 1 or more, not %d", s.Width)
	}
	isNumber := f.Type == udr.IntType || f.Type == udr.FloatType || f.Type.Kind() == udr.KindDecimal
	switch {
	case !scalar.Fits(f.Type):
		f.Mistakef("type", "a field of fixed width cannot hold a %s", f.Type.Kind())
	case !isNumber && (c.sign != "" || c.align == "zeros"):
		f.Mistakef("", "sign and align: zeros are only for a number")
	case isNumber:
		c.align = cmp.Or(c.align, "zeros")
	}
	return c
}
