package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/settings"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/pkg/udr"
)

var primitives = map[string]*udr.Type{
	"bool": udr.BoolType, "int": udr.IntType, "float": udr.FloatType, "decimal": udr.DecimalType,
	"string": udr.StringType, "time": udr.TimeType, "duration": udr.DurationType, "ip": udr.IPType, "bytes": udr.BytesType,
}

const maxNesting = 64

// maxFields bounds the fields of a type, with those of the records that it holds.
const maxFields = 100_000

var errTooDeep = fmt.Errorf("types nest deeper than the limit of %d", maxNesting)

// typeLoader builds record types on demand, so that they may be written in any order.
type typeLoader struct {
	*loader
	written  map[string]*settings.Value
	building []string
	extents  map[*udr.Type]extent // of the record types
}

// extent is how large a type is when it is spelled out, as it is with each record in ECS.
type extent struct{ fields, depth int }

func (t *typeLoader) extentOf(typ *udr.Type) extent {
	if typ == nil || typ.Elem() == nil {
		return t.extents[typ]
	}
	inner := t.extentOf(typ.Elem())
	return extent{inner.fields, inner.depth + 1}
}

func (l *loader) loadTypes(section *settings.Value) {
	t := &typeLoader{loader: l, written: map[string]*settings.Value{}}
	keys, items := l.Pairs(section)
	for i, key := range keys {
		if primitives[key.Text] != nil {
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
	case primitives[name] != nil:
		return primitives[name], nil
	case slices.Contains(t.building, name):
		return nil, fmt.Errorf("%s cannot hold itself", name)
	case len(t.building) >= maxNesting:
		return nil, errTooDeep
	case t.written[name] == nil:
		known := slices.Concat(slices.Sorted(maps.Keys(primitives)), slices.Sorted(maps.Keys(t.written)), t.types.Names())
		return nil, fmt.Errorf("unknown type %q%s", name, suggest.Hint(name, slices.Compact(known)))
	}
	t.building = append(t.building, name)
	record := t.record(name, t.written[name], false)
	t.building = t.building[:len(t.building)-1]
	return record, t.types.Add(record)
}

// record builds a type from a mapping of fields. A field whose type is a mistake
// becomes a string, so that its uses are not reported as well.
func (t *typeLoader) record(name string, v *settings.Value, readOnly bool) *udr.Type {
	var fields []udr.Field
	var size extent
	keys, items := t.Pairs(v)
	for i, key := range keys {
		field, err := t.field(key.Text, items[i].Text)
		inner := t.extentOf(field.Type)
		switch {
		case size.fields+inner.fields >= maxFields:
			err = fmt.Errorf("the type holds more than the limit of %d fields", maxFields)
		case inner.depth >= maxNesting:
			err = errTooDeep
		}
		if err != nil {
			field.Type, inner = udr.StringType, extent{}
		}
		size = extent{size.fields + inner.fields + 1, max(size.depth, inner.depth+1)}
		if t.Expect(items[i], settings.Scalar) && err != nil {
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
func (t *typeLoader) field(name, spelling string) (field udr.Field, err error) {
	field.Name = name
	spelling, field.ReadOnly = strings.CutPrefix(spelling, "readonly ")
	spelling, field.Optional = strings.CutSuffix(spelling, "?")
	if strings.Count(spelling, "(") > maxNesting {
		return field, errTooDeep
	}
	field.Type, err = t.parse(spelling)
	return field, err
}

func (t *typeLoader) parse(spelling string) (*udr.Type, error) {
	name, arguments, hasArguments := strings.Cut(strings.TrimSpace(spelling), "(")
	if !hasArguments {
		return t.named(name)
	}
	arguments, closed := strings.CutSuffix(arguments, ")")
	if !closed {
		return nil, errors.New(`a ) is missing; between braces, put quotes around a type with a comma, as in "map(string, int)"`)
	}
	switch name {
	case "decimal":
		scale, err := strconv.Atoi(strings.TrimSpace(arguments))
		if err != nil {
			return nil, fmt.Errorf("decimal takes its number of places, as in decimal(4), not %q", arguments)
		}
		return udr.FixedDecimalType(scale)
	case "list", "table":
		elem, err := t.parse(arguments)
		if err != nil || name == "list" {
			return udr.ListType(elem), err
		}
		return udr.TableType(elem)
	case "map":
		keySpelling, elemSpelling, paired := strings.Cut(arguments, ",")
		if !paired {
			return nil, errors.New("map takes a key and a value, as in map(string, int)")
		}
		key, keyErr := t.parse(keySpelling)
		elem, elemErr := t.parse(elemSpelling)
		if keyErr != nil || elemErr != nil {
			return nil, cmp.Or(keyErr, elemErr)
		}
		return udr.MapType(key, elem)
	}
	return nil, fmt.Errorf("unknown type %q%s", name+"(…)", suggest.Hint(name, []string{"decimal", "list", "map", "table"}))
}
