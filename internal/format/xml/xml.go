// Package xml makes typed records of the elements of an XML document, and writes them
// back. Package xmlpush does the parsing.
package xml

import (
	"cmp"
	"errors"
	"slices"
	"unicode"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/pkg/agent"
)

// Kind is the kind of format file that a [Definition] fills.
var Kind = format.Kind{Name: "xml", NewDefinition: func() format.Definition { return new(Definition) }}

// Definition says which elements are records, and where their fields are.
type Definition struct {
	Record     string            `yaml:"record" required:"true" doc:"The element that is a record, after any of its parents: reading, or wells/well/reading."`
	Type       string            `yaml:"type" doc:"The name of the records' type: the element's, with a capital, unless set."`
	Fields     config.Map[Field] `yaml:"fields" required:"true" doc:"The fields, by name."`
	AllowEmpty bool              `yaml:"allow_empty" doc:"A document may have no record. Otherwise that is taken for a wrong name or namespace."`

	DecimalMark string `yaml:"decimal_mark" doc:"The character before a number's fraction: a point unless set."`
	TimeLayout  string `yaml:"time_layout" doc:"How times are written: Go's reference time, unix, unix_ms or unix_us. ISO 8601 unless set."`
	Timezone    string `yaml:"timezone" doc:"The zone of times that name none: UTC unless set."`
}

// Field says where one field is, and what it holds.
type Field struct {
	Type       string            `yaml:"type" shorthand:"true" default:"string" doc:"A type that fits in a text, or record, or a list of either; with ? if it is optional."`
	Path       string            `yaml:"path" doc:"Where the value is: a/b, a/@b, @b, or . for the element's own text. The field's name unless set."`
	From       string            `yaml:"from" doc:"The element above the record from which the path starts."`
	TimeLayout string            `yaml:"time_layout" doc:"How this time is written, if not as the file's others."`
	Fields     config.Map[Field] `yaml:"fields" doc:"The fields of a record, whose paths start from this one's."`
}

// plan is a compiled definition. Readers and encoders share it.
type plan struct {
	record     xmlpush.Path
	allowEmpty bool
	*shape
	readOptions format.ReadOptions
	// layouts are the fields' own time layouts, after the empty one of those that have none.
	layouts []string
}

// Compile implements [format.Definition].
func (d *Definition) Compile(string) (format.Format, error) {
	p := &plan{allowEmpty: d.AllowEmpty, layouts: []string{""}}
	p.readOptions = format.ReadOptions{DecimalMark: d.DecimalMark, TimeLayout: d.TimeLayout, Timezone: d.Timezone}
	c := compiler{plan: p}
	var err error
	if p.record, err = xmlpush.ParsePath(d.Record); err != nil {
		c.refuse("record", "%v", err)
		p.record = xmlpush.Path{{Local: "record"}}
	}
	name := []rune(p.record[len(p.record)-1].Local)
	name[0] = unicode.ToUpper(name[0])
	p.shape = c.shape("fields", cmp.Or(d.Type, string(name)), d.Fields, true)
	_, err = scalar.NewParser(p.readOptions)
	if err = errors.Join(append(c.mistakes, err)...); err != nil {
		return format.Format{}, err
	}
	return format.Format{NewDecoder: p.newDecoder, NewEncoder: p.newEncoder}, nil
}

// parsers returns one for each of the plan's layouts.
func (p *plan) parsers(options format.ReadOptions) ([]scalar.Parser, error) {
	parsers := make([]scalar.Parser, len(p.layouts))
	for i, layout := range p.layouts {
		var err error
		if parsers[i], err = scalar.NewParser(format.ReadOptions{TimeLayout: layout, Unrelated: options.Unrelated}.Over(options.Over(p.readOptions))); err != nil {
			return nil, err
		}
	}
	return parsers, nil
}

// layoutIndex returns the position of a time layout, adding it if it is new.
func (p *plan) layoutIndex(layout string) int {
	if !slices.Contains(p.layouts, layout) {
		p.layouts = append(p.layouts, layout)
	}
	return slices.Index(p.layouts, layout)
}

func refuseIfSet(setting string, set bool) error {
	if set {
		return agent.Mistakef(setting, "an XML format has no use for %s; remove it", setting)
	}
	return nil
}
