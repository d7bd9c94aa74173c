package udr

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// goStruct is the struct that a record type was made from.
type goStruct struct {
	goType     reflect.Type
	members    []member // by field
	hasGetters bool
}

// member is where a struct has one field: at index or, if that is nil, behind methods of its pointer.
type member struct {
	*conversion
	field          Field
	index          []int
	getter, setter reflect.Value
}

func (r reflector) structConversion(goType reflect.Type) (*conversion, error) {
	if goType.Name() == "" {
		return nil, fmt.Errorf("%s needs a name, to be a record type", goType)
	}
	stored, storedErr := r.storedMembers(goType, nil)
	accessed, accessedErr := r.accessedMembers(reflect.PointerTo(goType))
	s := &goStruct{goType, append(stored, accessed...), len(accessed) > 0}
	if err := errors.Join(storedErr, accessedErr); err != nil {
		return nil, err
	} else if len(s.members) == 0 {
		return nil, fmt.Errorf("%s has no exported field and no getter", goType)
	}
	fields := make([]Field, len(s.members))
	for i, m := range s.members {
		fields[i] = m.field
	}
	t, err := RecordType(goType.Name(), fields...)
	if err != nil {
		return nil, err
	}
	t.origin = s
	return &conversion{
		typ: t,
		read: func(from reflect.Value) (Value, error) {
			record := New(t)
			return RecordValue(record), s.fill(record, from)
		},
		write: func(to reflect.Value, v Value) error { return s.scan(v.Record(), to) },
	}, nil
}

func (r reflector) storedMembers(goType reflect.Type, within []int) (members []member, _ error) {
	for field := range goType.Fields() {
		name := field.Tag.Get("udr")
		index := slices.Concat(within, field.Index)
		var found []member
		var err error
		switch {
		case name == "-":
		case field.Anonymous && (field.Type.Kind() != reflect.Struct || primitiveConversion(field.Type) != nil):
			err = errors.New("only a plain struct can be embedded; give the field a name")
		case field.Anonymous:
			found, err = r.storedMembers(field.Type, index)
		case field.IsExported():
			found = []member{{field: Field{Name: cmp.Or(name, snakeCase(field.Name))}, index: index}}
			err = r.describe(&found[0], field)
		}
		members = append(members, found...)
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", goType.Name(), field.Name, err)
		}
	}
	return members, nil
}

func (r reflector) describe(m *member, field reflect.StructField) (err error) {
	if m.conversion, err = r.conversion(field.Type); err != nil {
		return err
	}
	m.field.Type, m.field.Optional = m.typ, m.optional
	if text, fixed := field.Tag.Lookup("places"); fixed {
		places, notNumber := strconv.Atoi(text)
		if notNumber != nil || m.typ != DecimalType {
			return errors.New("places is a number, and only for a decimal")
		}
		m.field.Type, err = FixedDecimalType(places)
	}
	return err
}

func (r reflector) accessedMembers(pointer reflect.Type) (members []member, _ error) {
	for getter := range pointer.Methods() {
		if getter.Type.NumIn() != 1 || getter.Type.NumOut() != 1 || slices.Contains([]string{"String", "Error", "GoString"}, getter.Name) {
			continue
		}
		name := getPrefix.ReplaceAllString(getter.Name, "$1")
		result := getter.Type.Out(0)
		setter, settable := pointer.MethodByName("Set" + name)
		c, err := r.conversion(result)
		if err == nil && settable && !sets(setter.Type, result) {
			err = fmt.Errorf("%s must take one %s, and return nothing or an error", setter.Name, result)
		}
		if err != nil && settable {
			return nil, fmt.Errorf("%s.%s: %w", pointer.Elem().Name(), name, err)
		} else if err == nil {
			field := Field{Name: snakeCase(name), Type: c.typ, Optional: c.optional || !settable, ReadOnly: !settable, Computed: true}
			members = append(members, member{conversion: c, field: field, getter: getter.Func, setter: setter.Func})
		}
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.field.Name, b.field.Name) })
	return members, nil
}

func sets(setter, value reflect.Type) bool {
	return setter.NumIn() == 2 && setter.In(1) == value && !setter.IsVariadic() &&
		(setter.NumOut() == 0 || setter.NumOut() == 1 && setter.Out(0) == reflect.TypeFor[error]())
}

var (
	getPrefix = regexp.MustCompile(`^Get(\p{Lu})`)
	// A word starts at a capital after a small letter or a digit, and at the last of several
	// capitals, unless only the s of a plural follows.
	wordStart    = regexp.MustCompile(`([\p{Ll}\d])(\p{Lu})`)
	afterInitial = regexp.MustCompile(`(\p{Lu})(\p{Lu}(?:\p{Ll}{2}|[^\P{Ll}s]))`)
)

func snakeCase(name string) string {
	return strings.ToLower(afterInitial.ReplaceAllString(wordStart.ReplaceAllString(name, "${1}_$2"), "${1}_$2"))
}

// each does work on the members that chosen picks, and names the one that fails.
func (s *goStruct) each(chosen func(*member) bool, work func(i int, m *member) error) (err error) {
	var m *member
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its method panicked: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%s.%s: %w", s.goType.Name(), m.field.Name, err)
		}
	}()
	for i := 0; i < len(s.members) && err == nil; i++ {
		m = &s.members[i]
		if chosen(m) {
			err = work(i, m)
		}
	}
	return err
}

// scan sets the struct to, which is addressable.
func (s *goStruct) scan(r *Record, to reflect.Value) error {
	to.SetZero()
	return s.each(func(m *member) bool { return !m.field.ReadOnly }, func(i int, m *member) error {
		if m.index != nil {
			return m.assign(to.FieldByIndex(m.index), r.values[i])
		}
		value := reflect.New(m.setter.Type().In(1)).Elem()
		if err := m.assign(value, r.values[i]); err != nil {
			return err
		}
		if refusal := m.setter.Call([]reflect.Value{to.Addr(), value}); len(refusal) > 0 && !refusal[0].IsNil() {
			return refusal[0].Interface().(error)
		}
		return nil
	})
}

func (s *goStruct) fill(r *Record, from reflect.Value) error {
	if s.hasGetters && !from.CanAddr() {
		addressable := reflect.New(s.goType).Elem()
		addressable.Set(from)
		from = addressable
	}
	return s.each(func(*member) bool { return true }, readInto(r, from))
}

func (s *goStruct) compute(r *Record) error {
	value := reflect.New(s.goType).Elem()
	if err := s.scan(r, value); err != nil {
		return err
	}
	return s.each(func(m *member) bool { return m.field.Computed }, readInto(r, value))
}

func readInto(r *Record, from reflect.Value) func(int, *member) error {
	return func(i int, m *member) (err error) {
		var v Value
		if m.index != nil {
			v, err = m.read(from.FieldByIndex(m.index))
		} else {
			v, err = m.read(m.getter.Call([]reflect.Value{from.Addr()})[0])
		}
		if err == nil && m.field.Type.fixed && !v.IsAbsent() {
			err = m.field.Type.Check(v)
		}
		if err == nil {
			r.values[i] = v
		}
		return err
	}
}
