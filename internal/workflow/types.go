package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/udr"
)

// maxFields bounds the fields of a type, with those of the records that it holds.
const maxFields = 100_000

// typeLoader builds record types on demand, so that they may be written in any order.
type typeLoader struct {
	*loader
	written  map[string]*config.Value
	building []string
	extents  map[*udr.Type]extent // of the record types
}

// extent is how large a type is when it is written out, as it is with each record in ECS.
type extent struct{ fields, depth int }

func (t *typeLoader) extentOf(typ *udr.Type) extent {
	if typ == nil || typ.Elem() == nil {
		return t.extents[typ]
	}
	inner := t.extentOf(typ.Elem())
	return extent{inner.fields, inner.depth + 1}
}

func (l *loader) loadTypes(section *config.Value) {
	t := &typeLoader{loader: l, written: map[string]*config.Value{}}
	keys, items := l.Pairs(section)
	for i, key := range keys {
		if _, added := l.types.Find(key.Text); added || slices.Contains(config.Primitives(), key.Text) {
			l.Errorf(key, "%s is a built-in type; choose another name", key.Text)
		} else {
			t.written[l.name(key, scriptName)] = items[i]
		}
	}
	for _, key := range keys {
		_, _ = t.named(key.Text) // mistakes are reported at their fields
	}
}

func (t *typeLoader) named(name string) (*udr.Type, error) {
	if known, found := t.types.Find(name); found {
		return known, nil
	}
	switch {
	case slices.Contains(t.building, name):
		return nil, fmt.Errorf("%s cannot hold itself", name)
	case len(t.building) >= config.MaxNesting:
		return nil, config.ErrTooDeep
	case t.written[name] == nil:
		known := slices.Concat(config.Primitives(), slices.Sorted(maps.Keys(t.written)), t.types.Names())
		return nil, fmt.Errorf("unknown type %q%s", name, suggest.Hint(name, slices.Compact(known)))
	}
	t.building = append(t.building, name)
	record := t.record(name, t.written[name], false)
	t.building = t.building[:len(t.building)-1]
	return record, t.types.Add(record)
}

// record builds a type from a mapping of fields. A field whose type is a mistake
// becomes a string, so that its uses are not reported as well.
func (t *typeLoader) record(name string, v *config.Value, readOnly bool) *udr.Type {
	var fields []udr.Field
	var size extent
	keys, items := t.Pairs(v)
	for i, key := range keys {
		field, err := t.field(key.Text, items[i].Text)
		inner := t.extentOf(field.Type)
		switch {
		case size.fields+inner.fields >= maxFields:
			err = fmt.Errorf("the type holds more than the limit of %d fields", maxFields)
		case inner.depth >= config.MaxNesting:
			err = config.ErrTooDeep
		}
		if err != nil {
			field.Type, inner = udr.StringType, extent{}
		}
		size = extent{size.fields + inner.fields + 1, max(size.depth, inner.depth+1)}
		if t.Expect(items[i], config.Scalar) && err != nil {
			t.Errorf(items[i], "%s.%s: %v", name, key.Text, err)
		}
		field.ReadOnly = field.ReadOnly || readOnly
		fields = append(fields, field)
	}
	record, err := udr.RecordType(name, fields...)
	if err == nil && len(fields) == 0 {
		err = fmt.Errorf("%s has no fields; write them as {id: string, amount: decimal}", name)
	}
	if err != nil {
		t.Errorf(v, "%v", err)
		record, _ = udr.RecordType(name)
	}
	if t.extents == nil {
		t.extents = map[*udr.Type]extent{}
	}
	t.extents[record] = size
	return record
}

// field reads "[readonly] TYPE[?]".
func (t *typeLoader) field(name, typeText string) (field udr.Field, err error) {
	field.Name = name
	typeText, field.ReadOnly = strings.CutPrefix(typeText, "readonly ")
	typeText, field.Optional = strings.CutSuffix(typeText, "?")
	field.Type, err = config.ParseType(typeText, t.named)
	return field, err
}
