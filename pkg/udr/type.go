package udr

import (
	"fmt"
	"slices"
	"strconv"
)

// Kind is the sort of value that a [Type] describes. The numbers are stored
// with records and never change.
type Kind uint8

// The kinds of value.
const (
	KindAbsent Kind = iota // an optional field that is not set
	KindBool
	KindInt
	KindFloat
	KindDecimal
	KindString
	KindTime
	KindDuration
	KindIP
	KindBytes
	KindRecord
	KindList
	KindMap
	KindTable
)

var kindNames = [...]string{
	"absent", "bool", "int", "float", "decimal", "string", "time",
	"duration", "ip", "bytes", "record", "list", "map", "table",
}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return "kind " + strconv.Itoa(int(k))
	}
	return kindNames[k]
}

// MaxScale is the most digits that a decimal has after its point.
const MaxScale = 19

// Type is the descriptor of a value. It never changes, so goroutines may share it.
type Type struct {
	kind      Kind
	name      string
	scale     int
	fixed     bool
	key, elem *Type

	fields []Field
	index  map[string]int
	blank  []Value // the values of a new record
	nested []int   // the fields that can hold records or maps

	origin *goStruct // if it was made from one
	// computes means that a field is computed, at any depth.
	computes bool
}

// Field is one named part of a record type.
type Field struct {
	Name string
	Type *Type
	// Optional fields may be absent.
	Optional bool
	// ReadOnly fields are given their value by whoever makes the record.
	ReadOnly bool
	// Computed fields have a getter: see [Record.Compute].
	Computed bool
}

// The primitive types. A time is an instant, with no zone.
var (
	BoolType     = &Type{kind: KindBool}
	IntType      = &Type{kind: KindInt}
	FloatType    = &Type{kind: KindFloat}
	DecimalType  = &Type{kind: KindDecimal}
	StringType   = &Type{kind: KindString}
	TimeType     = &Type{kind: KindTime}
	DurationType = &Type{kind: KindDuration}
	IPType       = &Type{kind: KindIP}
	BytesType    = &Type{kind: KindBytes}
)

// FixedDecimalType describes decimals that have at most scale digits after the
// point, and are written with exactly that many.
func FixedDecimalType(scale int) (*Type, error) {
	if scale < 0 || scale > MaxScale {
		return nil, fmt.Errorf("a decimal has 0 to %d places, not %d", MaxScale, scale)
	}
	return &Type{kind: KindDecimal, scale: scale, fixed: true}, nil
}

// ListType describes lists of elem.
func ListType(elem *Type) *Type { return &Type{kind: KindList, elem: elem} }

// MapType describes maps from key, a string or an int, to elem.
func MapType(key, elem *Type) (*Type, error) {
	if key.kind != KindString && key.kind != KindInt {
		return nil, fmt.Errorf("a map's key is a string or an int, not %s", key)
	}
	return &Type{kind: KindMap, key: key, elem: elem}, nil
}

// TableType describes rows of one record type. Its values are lists of records.
func TableType(row *Type) (*Type, error) {
	if row.kind != KindRecord {
		return nil, fmt.Errorf("a table's rows are records, not %s", row)
	}
	return &Type{kind: KindTable, elem: row}, nil
}

// RecordType describes records with the given fields, in that order.
func RecordType(name string, fields ...Field) (*Type, error) {
	t := &Type{
		kind:   KindRecord,
		name:   name,
		fields: slices.Clone(fields),
		index:  make(map[string]int, len(fields)),
		blank:  make([]Value, len(fields)),
	}
	for i, field := range fields {
		if field.Name == "" || field.Type == nil {
			return nil, fmt.Errorf("field %d of %s needs a name and a type", i+1, name)
		}
		if _, taken := t.index[field.Name]; taken {
			return nil, fmt.Errorf("%s has two fields named %q", name, field.Name)
		}
		t.index[field.Name] = i
		t.computes = t.computes || field.Computed || field.Type.innermost().computes
		if field.Type.kind >= KindRecord {
			t.nested = append(t.nested, i)
		} else if !field.Optional {
			t.blank[i] = field.Type.Zero()
		}
	}
	return t, nil
}

// innermost returns what t holds within all its lists and maps.
func (t *Type) innermost() *Type {
	for t.elem != nil {
		t = t.elem
	}
	return t
}

// Kind returns the sort of value that t describes.
func (t *Type) Kind() Kind { return t.kind }

// Scale returns the places of a fixed decimal, and whether t is one.
func (t *Type) Scale() (int, bool) { return t.scale, t.fixed }

// Key returns the key type of a map.
func (t *Type) Key() *Type { return t.key }

// Elem returns what a list or map holds, or the row type of a table.
func (t *Type) Elem() *Type { return t.elem }

// Fields returns the fields of a record type. The caller must not change them.
func (t *Type) Fields() []Field { return t.fields }

// Index returns the position of the named field, for [Record.At] and [Record.Put].
func (t *Type) Index(name string) (int, bool) {
	i, found := t.index[name]
	return i, found
}

// FieldNames returns the names of a record type's fields, in order.
func (t *Type) FieldNames() []string {
	names := make([]string, len(t.fields))
	for i, field := range t.fields {
		names[i] = field.Name
	}
	return names
}

// String formats t as a workflow does. For a record type that is its name.
func (t *Type) String() string {
	switch {
	case t.kind == KindRecord:
		return t.name
	case t.kind == KindList, t.kind == KindTable:
		return fmt.Sprintf("%s(%s)", t.kind, t.elem)
	case t.kind == KindMap:
		return fmt.Sprintf("map(%s, %s)", t.key, t.elem)
	case t.fixed:
		return fmt.Sprintf("decimal(%d)", t.scale)
	}
	return t.kind.String()
}

// Zero returns the value that a required field of this type starts with.
func (t *Type) Zero() Value {
	switch t.kind {
	case KindRecord:
		return RecordValue(New(t))
	case KindList, KindTable:
		return ListValue(nil)
	case KindMap:
		return MapValue(new(Map))
	case KindTime:
		return Value{tag: tag(KindTime), lo: zeroTimeSeconds}
	}
	return Value{tag: tag(t.kind)}
}

// Check reports why v is not a value of this type. A decimal with more places
// than a fixed type allows is refused, because only its maker may round it.
func (t *Type) Check(v Value) error {
	want := t.kind
	if want == KindTable {
		want = KindList
	}
	switch {
	case v.Kind() != want:
		return fmt.Errorf("expected %s but got %s", t, v.Kind())
	case t.fixed && int(v.scale()) > t.scale && !v.Decimal().Trunc(uint8(t.scale)).Equal(v.Decimal()):
		return fmt.Errorf("%s has more than %d decimal places; round it first", v, t.scale)
	case want == KindRecord && v.Record().typ != t:
		return fmt.Errorf("expected %s but got %s", t, v.Record().typ)
	case want == KindList:
		for i, item := range v.List() {
			if err := t.elem.Check(item); err != nil {
				return fmt.Errorf("item %d: %w", i, err)
			}
		}
	case want == KindMap:
		for key, item := range v.Map().All() {
			if err := t.key.Check(key); err != nil {
				return fmt.Errorf("key %s: %w", key, err)
			}
			if err := t.elem.Check(item); err != nil {
				return fmt.Errorf("key %s: %w", key, err)
			}
		}
	}
	return nil
}
