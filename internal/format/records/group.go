package records

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/udr"
)

// Group is the fields of a record type, or of a record within one.
type Group struct {
	Place
	Name string
	// Fields are those that a row holds, in order, with its padding.
	Fields []*Field
	// Type is set once the file is finished or, within a record, once the group is added.
	Type *udr.Type

	file     *File
	declared []udr.Field // those that are carried, and then Fields less the padding
	depth    int
}

// Nest returns the group for the fields within g's field of that name, which is yet to
// be added. It returns nil if there are none, or if they nest too deep.
func (g *Group) Nest(name string, fields int) *Group {
	at := g.Within("fields." + name)
	if g.depth >= config.MaxNesting {
		at.Mistakef("", "%v", config.ErrTooDeep)
	}
	if fields == 0 || g.depth >= config.MaxNesting {
		return nil
	}
	return &Group{Place: at, Name: g.Name + "_" + name, file: g.file, depth: g.depth + 1}
}

// Add compiles the next field. inner is the complete result of Nest, for a kind that has it.
func (g *Group) Add(name string, s FieldSettings, inner *Group) *Field {
	f := &Field{Place: g.Within("fields." + name), Name: name, Index: -1, Inner: inner, settings: s}
	text, optional := strings.CutSuffix(s.Type, "?")
	f.Type, f.Optional = udr.StringType, optional
	if text != "padding" {
		f.parseType(text)
		f.Index = g.declare(f.Place, "", udr.Field{Name: name, Type: f.Type, Optional: optional})
	}
	f.Item = f.Type
	if f.IsList() {
		f.Item = f.Type.Elem()
	}
	f.compileNotation(g.file)
	if g.depth > 0 && (f.isTotal() || s.Fill != "") {
		f.Mistakef("", "a field within another cannot have counts, sums or fill")
	}
	g.Fields = append(g.Fields, f)
	return f
}

// parseType leaves a field a string after a mistake, so that checking can go on.
func (f *Field) parseType(text string) {
	if f.Inner != nil && text == "string" { // the default
		text = "record"
	}
	holdsInner := false
	t, err := config.ParseType(text, func(name string) (*udr.Type, error) {
		switch {
		case name != "record":
			return nil, fmt.Errorf("unknown type %q%s", name, suggest.Hint(name, append(config.Primitives(), "record", "padding")))
		case f.Inner == nil:
			return nil, errors.New("a record needs fields, which only the kinds json and binary can nest")
		}
		holdsInner = true
		f.Inner.complete()
		return f.Inner.Type, nil
	})
	if err == nil && f.Inner != nil && (!holdsInner || t != f.Inner.Type && (t.Kind() != udr.KindList || t.Elem() != f.Inner.Type)) {
		err = fmt.Errorf("a field that has fields is a record or a list(record), not %s", text)
	}
	if err != nil {
		f.Mistakef("type", "%v", err)
		t, f.Inner = udr.StringType, nil
	}
	f.Type = t
}

func (g *Group) declare(at Place, setting string, field udr.Field) (index int) {
	if field.Name == "" {
		at.Mistakef(setting, "a field needs a name")
		return -1
	}
	index = slices.Index(g.names(), field.Name)
	if index >= 0 {
		at.Mistakef(setting, "%s has another field named %s; rename one", g.Name, field.Name)
		return index
	}
	g.declared = append(g.declared, field)
	return len(g.declared) - 1
}

func (g *Group) complete() {
	g.Type, _ = udr.RecordType(g.Name, g.declared...) // declare has refused what this would
}

func (g *Group) names() []string {
	names := make([]string, len(g.declared))
	for i, field := range g.declared {
		names[i] = field.Name
	}
	return names
}

// findSteering is find for a field on which a size or a condition depends.
func (g *Group) findSteering(at Place, setting, name string) (index int, found bool) {
	for _, f := range g.Fields {
		f.Steers = f.Steers || f.Name == name
	}
	return g.find(at, setting, name)
}

// find returns the position of a field that a setting names, or notes a mistake.
func (g *Group) find(at Place, setting, name string) (index int, found bool) {
	index = slices.Index(g.names(), name)
	if index < 0 {
		at.Mistakef(setting, "%s has no field %q before this point%s", g.Name, name, suggest.Hint(name, g.names()))
	}
	return index, index >= 0
}
