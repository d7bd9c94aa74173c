package xml

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/pkg/udr"
)

// occurrence is one place at which a field's path ends.
type occurrence struct {
	// element is nil if the text was kept from before the record.
	element *xmlpush.Element
	text    string
}

// collect appends the occurrences of f that steps lead to from e.
func collect(found []occurrence, f *field, e *xmlpush.Element, steps xmlpush.Path) []occurrence {
	switch {
	case len(steps) > 0:
		for child := range e.Children() {
			if steps[0].Selects(child.Name) {
				found = collect(found, f, child, steps[1:])
			}
		}
	case f.attr != nil:
		for _, attr := range e.Attrs {
			if f.attr.Selects(attr.Name) {
				found = append(found, occurrence{e, attr.Value})
			}
		}
	default:
		found = append(found, occurrence{e, e.Text})
	}
	return found
}

// build makes a record of e.
func (r *reader) build(s *shape, e *xmlpush.Element) (*udr.Record, error) {
	record := r.records.New(s.typ)
	for i, f := range s.fields {
		start := len(r.found)
		if f.from == nil {
			r.found = collect(r.found, f, e, f.steps)
		} else {
			r.found = r.collectCarried(r.found, f, e)
		}
		v, err := r.value(f, r.found[start:])
		r.found = r.found[:start]
		if err != nil {
			return nil, fmt.Errorf("%s%w", f.Name, err)
		}
		record.Put(i, v)
	}
	return record, nil
}

// value returns errors that continue the field's name, as ": …" or ".0.unit: …".
func (r *reader) value(f *field, found []occurrence) (udr.Value, error) {
	switch {
	case len(found) == 0 && f.Optional:
		return udr.Value{}, nil
	case f.isList():
		items := make([]udr.Value, len(found))
		for i, one := range found {
			var err error
			if items[i], err = r.item(f, one); err != nil {
				return udr.Value{}, fmt.Errorf(".%d%w", i, err)
			}
		}
		return udr.ListValue(items), nil
	case len(found) == 0:
		return udr.Value{}, fmt.Errorf(": there is no %s; if that may be, make the type %s?", f.place(), f.typeText())
	case len(found) > 1:
		return udr.Value{}, fmt.Errorf(": %s comes %d times; if that may be, make the type list(%s)", f.place(), len(found), f.typeText())
	case f.Optional && f.nested == nil && scalar.IsEmpty(f.item, found[0].text) && !f.hasStructure(found[0]):
		return udr.Value{}, nil
	}
	return r.item(f, found[0])
}

var errStructure = errors.New("expected text but found elements; give the path of one, or make the type record")

func (r *reader) item(f *field, one occurrence) (v udr.Value, err error) {
	if f.nested != nil {
		record, err := r.build(f.nested, one.element)
		if err != nil {
			return v, fmt.Errorf(".%w", err)
		}
		return udr.RecordValue(record), nil
	}
	if f.hasStructure(one) {
		err = errStructure
	} else if v, err = r.parsers[f.layout].ParseField(f.number, f.item, one.text); err == nil {
		return v, nil
	}
	if one.element == nil {
		return v, fmt.Errorf(": %w, in %s", err, f.place())
	}
	return v, fmt.Errorf(": %w, in %s on line %d", err, f.place(), one.element.Line())
}

// hasStructure reports whether taking the text of an occurrence would lose its children.
func (f *field) hasStructure(one occurrence) bool {
	return f.attr == nil && len(f.steps) > 0 && one.element != nil && one.element.HasChildren()
}

func (f *field) place() string {
	if f.from != nil {
		return format.Quote(f.from.String() + "/" + f.path)
	}
	return format.Quote(f.path)
}

func (f *field) typeText() string {
	if f.nested != nil {
		return "record"
	}
	return f.item.String()
}
