package udr

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"slices"
	"time"
)

// conversion carries values between a Go type and its descriptor.
type conversion struct {
	typ      *Type
	optional bool
	read     func(from reflect.Value) (Value, error)
	// write is given a value of the right kind.
	write func(to reflect.Value, v Value) error
}

func (c *conversion) assign(to reflect.Value, v Value) error {
	switch {
	case v.IsAbsent() && c.optional:
		to.SetZero()
		return nil
	case v.Kind() != c.typ.kind, v.Kind() == KindRecord && v.Record().typ != c.typ:
		return c.typ.Check(v)
	}
	return c.write(to, v)
}

// reflector holds the Go types whose conversions are being made.
type reflector []reflect.Type

func (r reflector) conversion(goType reflect.Type) (*conversion, error) {
	if known, found := conversions.Load(goType); found {
		return known.(*conversion), nil
	}
	if slices.Contains(r, goType) {
		return nil, fmt.Errorf("%s cannot hold itself", goType)
	}
	made, err := append(slices.Clip(r), goType).build(goType)
	if err != nil {
		return nil, err
	}
	first, _ := conversions.LoadOrStore(goType, made)
	return first.(*conversion), nil
}

func (r reflector) build(goType reflect.Type) (*conversion, error) {
	if c := primitiveConversion(goType); c != nil {
		return c, nil
	}
	switch goType.Kind() {
	case reflect.Struct:
		return r.structConversion(goType)
	case reflect.Pointer, reflect.Slice, reflect.Map:
	default:
		return nil, fmt.Errorf("a record cannot hold a %s", goType)
	}
	elem, err := r.conversion(goType.Elem())
	switch {
	case err != nil:
		return nil, err
	case goType.Kind() == reflect.Pointer:
		return pointerConversion(elem), nil
	case goType.Kind() == reflect.Slice:
		return listConversion(elem), nil
	}
	key, err := r.conversion(goType.Key())
	if err != nil {
		return nil, err
	}
	return mapConversion(key, elem)
}

// primitiveConversion returns nil for any other type.
func primitiveConversion(goType reflect.Type) *conversion {
	switch zero := reflect.Zero(goType); {
	case goType == reflect.TypeFor[time.Time]():
		return exactly(TimeType, TimeValue, Value.Time)
	case goType == reflect.TypeFor[time.Duration]():
		return exactly(DurationType, DurationValue, Value.Duration)
	case goType == reflect.TypeFor[netip.Addr]():
		return exactly(IPType, IPValue, Value.IP)
	case goType == reflect.TypeFor[Decimal]():
		c := exactly(DecimalType, nil, Value.Decimal)
		c.read = func(from reflect.Value) (Value, error) { return DecimalValue(from.Interface().(Decimal)) }
		return c
	case goType.Kind() == reflect.Bool:
		return byKind(BoolType, BoolValue, Value.Bool, reflect.Value.Bool, reflect.Value.SetBool)
	case goType.Kind() == reflect.String:
		return byKind(StringType, StringValue, Value.Text, reflect.Value.String, reflect.Value.SetString)
	case zero.CanFloat():
		return byKind(FloatType, FloatValue, Value.Float, reflect.Value.Float, reflect.Value.SetFloat)
	case zero.CanInt(), zero.CanUint():
		return &conversion{typ: IntType, read: readInt, write: writeInt}
	case goType.Kind() == reflect.Slice && goType.Elem().Kind() == reflect.Uint8:
		return byKind(BytesType, func(raw []byte) Value { return BytesValue(string(raw)) },
			func(v Value) []byte { return []byte(v.Text()) }, reflect.Value.Bytes, reflect.Value.SetBytes)
	}
	return nil
}

func byKind[T any](t *Type, wrap func(T) Value, unwrap func(Value) T, get func(reflect.Value) T, set func(reflect.Value, T)) *conversion {
	return &conversion{
		typ:   t,
		read:  func(from reflect.Value) (Value, error) { return wrap(get(from)), nil },
		write: func(to reflect.Value, v Value) error { set(to, unwrap(v)); return nil },
	}
}

func exactly[T any](t *Type, wrap func(T) Value, unwrap func(Value) T) *conversion {
	return byKind(t, wrap, unwrap,
		func(from reflect.Value) T { value, _ := reflect.TypeAssert[T](from); return value },
		func(to reflect.Value, value T) { *to.Addr().Interface().(*T) = value })
}

func readInt(from reflect.Value) (Value, error) {
	if from.CanInt() {
		return IntValue(from.Int()), nil
	} else if from.Uint() > math.MaxInt64 {
		return Value{}, fmt.Errorf("%d is too large for an int", from.Uint())
	}
	return IntValue(int64(from.Uint())), nil
}

func writeInt(to reflect.Value, v Value) error {
	switch n := v.Int(); {
	case to.CanInt() && !to.OverflowInt(n):
		to.SetInt(n)
	case to.CanUint() && n >= 0 && !to.OverflowUint(uint64(n)):
		to.SetUint(uint64(n))
	default:
		return fmt.Errorf("%d does not fit a %s", n, to.Kind())
	}
	return nil
}

func pointerConversion(elem *conversion) *conversion {
	return &conversion{
		typ: elem.typ, optional: true,
		read: func(from reflect.Value) (Value, error) {
			if from.IsNil() {
				return Value{}, nil
			}
			return elem.read(from.Elem())
		},
		write: func(to reflect.Value, v Value) error {
			to.Set(reflect.New(to.Type().Elem()))
			return elem.write(to.Elem(), v)
		},
	}
}

// readItem is read for a part of a list or a map, which cannot be absent.
func (c *conversion) readItem(from reflect.Value) (Value, error) {
	v, err := c.read(from)
	if err == nil && v.IsAbsent() {
		err = errors.New("it is nil")
	}
	return v, err
}

func listConversion(elem *conversion) *conversion {
	return &conversion{
		typ: ListType(elem.typ),
		read: func(from reflect.Value) (_ Value, err error) {
			items := make([]Value, from.Len())
			for i := range items {
				if items[i], err = elem.readItem(from.Index(i)); err != nil {
					return Value{}, fmt.Errorf("item %d: %w", i, err)
				}
			}
			return ListValue(items), nil
		},
		write: func(to reflect.Value, v Value) error {
			to.SetZero()
			to.Grow(len(v.List()))
			to.SetLen(len(v.List()))
			for i, item := range v.List() {
				if err := elem.assign(to.Index(i), item); err != nil {
					return fmt.Errorf("item %d: %w", i, err)
				}
			}
			return nil
		},
	}
}

func mapConversion(key, elem *conversion) (*conversion, error) {
	t, err := MapType(key.typ, elem.typ)
	return &conversion{
		typ: t,
		read: func(from reflect.Value) (Value, error) {
			items := new(Map)
			for goKey, goItem := range from.Seq2() {
				k, keyErr := key.readItem(goKey)
				item, itemErr := elem.readItem(goItem)
				if err := errors.Join(keyErr, itemErr); err != nil {
					return Value{}, fmt.Errorf("key %v: %w", goKey, err)
				}
				items.Set(k, item)
			}
			return MapValue(items), nil
		},
		write: func(to reflect.Value, v Value) error {
			to.Set(reflect.MakeMapWithSize(to.Type(), v.Map().Len()))
			for k, item := range v.Map().All() {
				goKey := reflect.New(to.Type().Key()).Elem()
				goItem := reflect.New(to.Type().Elem()).Elem()
				if err := errors.Join(key.assign(goKey, k), elem.assign(goItem, item)); err != nil {
					return fmt.Errorf("key %s: %w", k, err)
				}
				to.SetMapIndex(goKey, goItem)
			}
			return nil
		},
	}, err
}
