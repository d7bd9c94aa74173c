package xml

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/pkg/udr"
)

// template is an element to write. Fields whose paths start alike share its first steps.
type template struct {
	name     xmlpush.Name
	attrs    []binding
	text     *binding
	children []*template
	// each is a list or a record, for each of whose values the element is written once.
	// The bindings within then refer to that value.
	each *binding
}

// binding is a field, and its position in the records that are written.
type binding struct {
	*field
	// index is itself for the value that a template is repeated for.
	index int
}

const itself = -1

func (b *binding) of(v udr.Value) udr.Value {
	if b.index == itself {
		return v
	}
	return v.Record().At(b.index)
}

// bind adds the fields of s to the templates that start names. Each takes its value from
// the field of given that has its name.
func bind(s *shape, given *udr.Type, start func(*field) (*template, error)) error {
	for _, f := range s.fields {
		i, found := given.Index(f.Name)
		if !found && f.Optional {
			continue
		}
		if !found {
			return fmt.Errorf("%s has no field %s, which the format requires", given, f.Name)
		}
		t, err := start(f)
		if err == nil {
			err = t.add(binding{f, i}, given.Fields()[i].Type)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return nil
}

func (t *template) add(b binding, given *udr.Type) error {
	if b.isList() && given.Kind() == udr.KindList {
		given = given.Elem()
	} else if b.isList() {
		return fmt.Errorf("expected %s but got %s", b.Type, given)
	}
	if given.Kind() != b.item.Kind() {
		return fmt.Errorf("expected %s but got %s", b.typeText(), given)
	}
	t, err := t.descend(b.field)
	if err != nil {
		return err
	}
	if b.isList() || b.nested != nil {
		if len(b.steps) == 0 || t.text != nil || len(t.attrs)+len(t.children) > 0 {
			return errShared
		}
		t.each, b = new(b), binding{b.field, itself}
	}
	switch {
	case b.nested != nil:
		inner := &template{name: t.name}
		err = bind(b.nested, given, func(*field) (*template, error) { return inner, nil })
		t.attrs = inner.attrs
		t.text = inner.text
		t.children = inner.children
		return err
	case b.attr != nil && !slices.ContainsFunc(t.attrs, func(other binding) bool { return other.attr.Local == b.attr.Local }):
		t.attrs = append(t.attrs, b)
		return checkWritable(*b.attr)
	case b.attr == nil && t.text == nil && (len(t.children) == 0 || len(b.steps) == 0):
		t.text = &b
		return nil
	}
	return errShared
}

var errShared = errors.New("another field has the same element or attribute, so the two could not be read back")

// descend returns the template that the steps of f lead to, adding those that are missing.
func (t *template) descend(f *field) (*template, error) {
	for _, name := range f.steps {
		if err := checkWritable(name); err != nil {
			return nil, err
		}
		if t.text != nil && len(t.text.steps) > 0 {
			return nil, errShared
		}
		i := slices.IndexFunc(t.children, func(child *template) bool { return child.name == name })
		if i < 0 {
			i = len(t.children)
			t.children = append(t.children, &template{name: name})
		}
		t = t.children[i]
		if t.each != nil {
			return nil, errShared
		}
	}
	return t, nil
}

func checkWritable(name xmlpush.Name) error {
	if name.Prefix != "" && name.Prefix != "xml" {
		return fmt.Errorf("the prefix of %s stands for no namespace; write {uri}%s", name, name.Local)
	}
	return nil
}
