package xml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// shape is a record type, with the place of each field.
type shape struct {
	typ    *udr.Type
	fields []*field
}

type field struct {
	udr.Field
	// item is the type of one occurrence, which is the field's unless that is a list.
	item   *udr.Type
	nested *shape
	layout int // in the plan's layouts
	number int // among the plan's fields

	// path is as it was written. It starts from the ancestor from, if that is set.
	path  string
	from  *xmlpush.Name
	steps xmlpush.Path
	attr  *xmlpush.Name
}

func (f *field) isList() bool { return f.item != f.Type }

// isKept reports whether f is in an element that comes before the record, and so must be remembered.
func (f *field) isKept() bool { return f.from != nil && len(f.steps) > 0 }

// carriedPath selects the elements that a kept field is in.
func (f *field) carriedPath() xmlpush.Path { return slices.Concat(xmlpush.Path{*f.from}, f.steps) }

type compiler struct {
	*plan
	mistakes []error
	numbered int
}

func (c *compiler) refuse(setting, format string, args ...any) {
	c.mistakes = append(c.mistakes, agent.Mistakef(setting, format, args...))
}

func (c *compiler) shape(setting, name string, written config.Map[Field], outermost bool) *shape {
	s := new(shape)
	var fields []udr.Field
	for _, entry := range written {
		setting := setting + "." + entry.Key
		f := &field{Field: udr.Field{Name: entry.Key}, number: c.numbered}
		c.numbered++
		c.setType(setting, name, f, entry.Value)
		c.setPath(setting, f, entry.Value)
		if entry.Value.From != "" {
			c.setAncestor(setting+".from", f, entry.Value.From, outermost)
		}
		s.fields, fields = append(s.fields, f), append(fields, f.Field)
	}
	var err error
	if s.typ, err = udr.RecordType(name, fields...); err != nil {
		c.refuse(setting, "%v", err)
		s.typ, _ = udr.RecordType(name)
	} else if len(fields) == 0 {
		c.refuse(setting, "%s has no fields; list them under fields", name)
	}
	return s
}

func (c *compiler) setType(setting, owner string, f *field, written Field) {
	text, optional := strings.CutSuffix(written.Type, "?")
	t, err := config.ParseType(text, func(name string) (*udr.Type, error) {
		if name != "record" {
			return nil, fmt.Errorf("unknown type %q%s", name, suggest.Hint(name, append(config.Primitives(), "record")))
		}
		f.nested = c.shape(setting+".fields", owner+"_"+f.Name, written.Fields, false)
		return f.nested.typ, nil
	})
	if err != nil {
		c.refuse(setting+".type", "%v", err)
		t = udr.StringType
	}
	f.item = t
	f.Type = t
	f.Optional = optional
	if t.Kind() == udr.KindList {
		f.item = t.Elem()
	}
	switch {
	case f.item.Kind() > udr.KindRecord:
		c.refuse(setting+".type", "XML has no %s; use list(record)", t)
	case f.nested == nil && len(written.Fields) > 0 && err == nil:
		c.refuse(setting+".fields", "only a record has fields; set type to record or list(record)")
	}
	_, err = scalar.NewParser(format.ReadOptions{TimeLayout: written.TimeLayout, Timezone: c.readOptions.Timezone})
	for _, mistake := range config.Mistakes(err) {
		if mistake.Setting == "time_layout" {
			c.refuse(setting+".time_layout", "%s", mistake.Message)
		}
	}
	f.layout = c.layoutIndex(written.TimeLayout)
}

func (c *compiler) setPath(setting string, f *field, written Field) {
	f.path = cmp.Or(written.Path, f.Name)
	// With a slash before it, an attribute's name is read as one more step.
	elements, attr, hasAttr := strings.Cut("/"+f.path, "/@")
	if hasAttr {
		elements += "/" + attr
	}
	var err error
	if f.path != "." {
		f.steps, err = xmlpush.ParsePath(elements[1:])
	}
	if hasAttr && err == nil {
		_, err = parseName(attr)
	}
	last := len(f.steps) - 1
	switch {
	case err != nil:
		c.refuse(setting+".path", "%q is not a path, such as a/b, a/@b, @b or .", f.path)
	case hasAttr && f.nested != nil:
		c.refuse(setting+".path", "a record is an element, not an attribute")
	case hasAttr:
		f.steps, f.attr = f.steps[:last], &f.steps[last]
	}
}

func parseName(text string) (*xmlpush.Name, error) {
	path, err := xmlpush.ParsePath(text)
	if err != nil || len(path) != 1 {
		return nil, fmt.Errorf("%q is not the name of one element", text)
	}
	return &path[0], nil
}

func (c *compiler) setAncestor(setting string, f *field, from string, outermost bool) {
	var err error
	f.from, err = parseName(from)
	switch {
	case err != nil:
		c.refuse(setting, "%v", err)
	case !outermost || f.nested != nil:
		c.refuse(setting, "only texts are carried down, and only into the outermost record")
	case f.path == ".":
		c.refuse(setting, "an element's own text is not complete before its records; carry an attribute or a child")
	case f.isKept() && slices.Contains(c.record, f.steps[0]):
		c.refuse(setting, "the path leads into %s, which is or holds the record; start from there", f.steps[0])
	}
}
