// Package keyvalue reads and writes records that are blocks of lines, each with a key
// and a value. It knows nothing of what the keys mean.
package keyvalue

import (
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/charset"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/wrapping"
)

// Kind is the format files whose rows are blocks of keys and values.
var Kind = format.Kind{Name: "keyvalue", NewDefinition: func() format.Definition { return new(Definition) }}

// Definition is a format file of the kind keyvalue.
type Definition struct {
	Assignment string `yaml:"assignment" default:" = " doc:"What is written between a key and its value. Spaces round it do not matter to reading."`
	Title      string `yaml:"title" doc:"The field that holds a block's first line, which has no key. The other lines are then indented."`
	Encoding   string `yaml:"encoding" doc:"The encoding of the text, such as windows-1252: UTF-8 unless set."`

	records.LineSettings `yaml:",inline"`
	records.FileSettings `yaml:",inline"`

	Records config.Map[RecordSettings] `yaml:"records" required:"true" doc:"The record types, by name."`
}

// RecordSettings describe one type of block.
type RecordSettings struct {
	records.RecordSettings `yaml:",inline"`

	Fields config.Map[records.KeyedSettings] `yaml:"fields" required:"true" doc:"The fields. A list takes a key that repeats, and a map(string, list(string)) takes all other keys."`
}

// othersType is how the type of the field for undeclared keys is written.
const othersType = "map(string, list(string))"

// syntax is a compiled definition.
type syntax struct {
	name       string
	assignment string
	sign       string // assignment with no spaces
	titled     bool
	framing    records.Lines
	charset    charset.Charset
	types      []*blockType // by record type
}

// blockType is a record type, with the key of each field.
type blockType struct {
	*records.Record
	keys records.Keys
	// title and others have no key, and may be nil.
	title, others *records.Field
}

// Compile implements [format.Definition].
func (d *Definition) Compile(name string) (format.Format, error) {
	file := records.NewFile(name, d.FileSettings)
	encoding, err := charset.FindForLines(d.Encoding)
	file.Note(err)
	s := &syntax{
		name: name, assignment: d.Assignment, sign: strings.TrimSpace(d.Assignment), titled: d.Title != "",
		framing: file.Lines(d.LineSettings, encoding), charset: encoding,
	}
	if s.sign == "" || strings.ContainsAny(s.assignment, "\"\r\n") {
		file.Mistakef("assignment", `expected a sign such as "=" or ":", not %q`, d.Assignment)
	}
	for _, entry := range d.Records {
		s.types = append(s.types, d.compileBlock(file.Add(entry.Key, entry.Value.RecordSettings), entry.Value))
	}
	return file.Format(records.Syntax{Extension: "txt", Goal: wrapping.Text, NewOpener: s.newOpener, NewWriter: s.newWriter})
}

func (d *Definition) compileBlock(r *records.Record, s RecordSettings) *blockType {
	t := &blockType{Record: r}
	for _, entry := range s.Fields {
		switch f := r.Add(entry.Key, entry.Value.FieldSettings, nil); {
		case f.Name == d.Title && scalar.Fits(f.Type):
			t.title = f
		case f.Type.String() == othersType && t.others == nil:
			t.others = f
		case scalar.Fits(f.Item):
			t.keys.Add(f, entry.Value.Key)
		default:
			f.Mistakef("type", "a field is a single value or a list of them; one, for all other keys, may be a %s", othersType)
		}
	}
	if d.Title != "" && t.title == nil {
		r.Mistakef("fields", "%s needs the field %s, a single value, for the title of its blocks", r.Name, d.Title)
	}
	return t
}
