package jsonl

import (
	"errors"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/charset"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
)

// Kind is the format files whose records are JSON objects.
var Kind = format.Kind{Name: "json", NewDefinition: func() format.Definition { return new(Definition) }}

// Definition is a format file of the kind json.
type Definition struct {
	Each string `yaml:"each" doc:"The keys that lead to the array of records in one document, such as data.events, or . if the document is that array. Unless set, each line is a record."`

	records.LineSettings `yaml:",inline"`
	records.FileSettings `yaml:",inline"`

	Records config.Map[RecordSettings] `yaml:"records" required:"true" doc:"The record types, by name."`
}

// RecordSettings describe one type of object.
type RecordSettings struct {
	records.RecordSettings `yaml:",inline"`

	Fields config.Map[FieldSettings] `yaml:"fields" required:"true" doc:"The fields. Other keys are left out."`
}

// FieldSettings describe one key.
type FieldSettings struct {
	records.KeyedSettings `yaml:",inline"`

	Fields config.Map[FieldSettings] `yaml:"fields" doc:"The fields within this record."`
}

// syntax is a compiled definition.
type syntax struct {
	name     string
	document bool
	path     []string // to the document's array
	framing  records.Lines
	keys     map[*records.Group]*records.Keys
}

// Compile implements [format.Definition].
func (d *Definition) Compile(name string) (format.Format, error) {
	file := records.NewFile(name, d.FileSettings)
	s := &syntax{name: name, document: d.Each != "", framing: file.Lines(d.LineSettings, charset.Charset{}), keys: map[*records.Group]*records.Keys{}}
	extension, goal := "jsonl", wrapping.Objects
	if s.document {
		extension = "json"
		goal = wrapping.Text
		s.path = strings.FieldsFunc(d.Each, func(c rune) bool { return c == '.' })
		if d.SkipLines != 0 || len(d.Ignore) > 0 {
			file.Mistakef("each", "a document is not read by lines; remove each, or else skip_lines and ignore")
		}
	}
	for _, entry := range d.Records {
		s.compileGroup(&file.Add(entry.Key, entry.Value.RecordSettings).Group, entry.Value.Fields)
	}
	return file.Format(records.Syntax{Extension: extension, Goal: goal, NewOpener: s.newOpener, NewWriter: s.newWriter})
}

func (s *syntax) compileGroup(g *records.Group, fields config.Map[FieldSettings]) {
	s.keys[g] = new(records.Keys)
	for _, entry := range fields {
		inner := g.Nest(entry.Key, len(entry.Value.Fields))
		if inner != nil {
			s.compileGroup(inner, entry.Value.Fields)
		}
		s.keys[g].Add(g.Add(entry.Key, entry.Value.FieldSettings, inner), entry.Value.Key)
	}
}

func (s *syntax) newOpener(options format.ReadOptions) (records.Opener, error) {
	err := errors.Join(options.RefuseColumns(s.name), lines.CheckOptions(options))
	if s.document && options.SkipLines > 0 {
		err = errors.Join(err, agent.Mistakef("skip_lines", "%s is not read by lines; remove skip_lines", s.name))
	}
	return func(in records.Input) (records.Source, error) {
		opened := &source{syntax: s, values: in.Values}
		if s.document {
			cursor, err := openDocument(in, s.path)
			opened.Cursor, opened.nextObject = cursor, cursor.next
			return opened, err
		}
		cursor, err := s.framing.Open(in, options)
		opened.Cursor, opened.nextObject = cursor, cursor.Next
		return opened, err
	}, err
}
