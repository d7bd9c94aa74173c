package delimited

import (
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/charset"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/internal/record/wrapping"
)

// Kind is the format files whose rows are separated cells.
var Kind = format.Kind{Name: "delimited", NewDefinition: func() format.Definition { return new(Definition) }}

// Definition is a format file of the kind delimited.
type Definition struct {
	Separator   string `yaml:"separator" doc:"The character between columns, or tab: a comma unless set."`
	Quotes      string `yaml:"quotes" default:"needed" enum:"needed,always,never" doc:"Which cells are written in quotes. With never, a quote is read as any other character."`
	Multiline   bool   `yaml:"multiline" default:"true" doc:"A quoted cell may hold line ends."`
	Ragged      bool   `yaml:"ragged" doc:"A row may end in extra empty cells, or lack the optional fields at its end."`
	ColumnNames string `yaml:"column_names" default:"optional" enum:"optional,required,search" doc:"Whether a row names the columns. With optional they go by position until one does; with search, a preamble may come first."`
	Encoding    string `yaml:"encoding" doc:"The encoding of the text, such as windows-1252: UTF-8 unless set."`

	records.LineSettings `yaml:",inline"`
	records.FileSettings `yaml:",inline"`

	Records config.Map[RecordSettings] `yaml:"records" required:"true" doc:"The record types, by name."`
}

// The values of column_names.
const (
	namesOptional = "optional"
	namesSearch   = "search"
)

// RecordSettings describe one type of row.
type RecordSettings struct {
	records.RecordSettings `yaml:",inline"`

	Fields    config.Map[FieldSettings] `yaml:"fields" required:"true" doc:"The fields, in the order of the columns."`
	Positions PositionSettings          `yaml:"positions" doc:"How to tell that a row is in order, while nothing names the columns."`
}

// FieldSettings describe one column, or the columns of a list.
type FieldSettings struct {
	records.FieldSettings `yaml:",inline"`

	Column    string           `yaml:"column" doc:"The column's name, if it is not the field's."`
	Aliases   []string         `yaml:"aliases" doc:"Other names of the column, for a header that lacks its own."`
	Otherwise *DerivedSettings `yaml:"otherwise" doc:"What this time is if a header has no column for it."`
	Count     string           `yaml:"count" doc:"How many cells this list takes, such as 48, n or 1440 / minutes: all that the other fields leave, unless set."`
}

// PositionSettings are for a writer whose columns depend on how it is set up.
type PositionSettings struct {
	CellRules `yaml:",inline"`

	Layouts []LayoutSettings `yaml:"layouts" doc:"The shorter forms of a row. The first that has its number of cells, and whose rules it keeps, is taken."`
}

// LayoutSettings describe a row that lacks some columns.
type LayoutSettings struct {
	Without []string `yaml:"without" required:"true" doc:"The optional fields that have no column."`

	CellRules `yaml:",inline"`
}

// CellRules are patterns for the cells of some fields.
type CellRules struct {
	Match  config.Map[records.RuleSettings] `yaml:"match" doc:"The patterns that cells must match, by field."`
	Refuse config.Map[records.RuleSettings] `yaml:"refuse" doc:"The patterns that cells must not match, by field."`
}

// syntax is a compiled definition.
type syntax struct {
	*Definition
	framing records.Lines
	charset charset.Charset
	types   []*rowType // by record type
	// named is the type whose columns a row or a setting may name, or nil.
	named *rowType
}

// Compile implements [format.Definition].
func (d *Definition) Compile(name string) (format.Format, error) {
	file := records.NewFile(name, d.FileSettings)
	_, separatorErr := ParseSeparator(d.Separator)
	encoding, encodingErr := charset.FindForLines(d.Encoding)
	file.Note(separatorErr)
	file.Note(encodingErr)
	s := &syntax{Definition: d, framing: file.Lines(d.LineSettings, encoding), charset: encoding}
	for _, entry := range d.Records {
		t := newRowType(file.Add(entry.Key, entry.Value.RecordSettings), entry.Value)
		s.types = append(s.types, t)
		if t.Role == records.Data && len(t.keys) == 0 && t.list == nil {
			s.named = t
		}
	}
	if d.ColumnNames != namesOptional && s.named == nil {
		file.Mistakef("column_names", "a row can only name the columns of a type of data that has no list, and no field with a value")
	}
	return file.Format(records.Syntax{Extension: "csv", Goal: wrapping.Text, NewOpener: s.newOpener, NewWriter: s.newWriter})
}
