package udr

import (
	"fmt"
	"reflect"
	"sync"
)

// TypeFor is [TypeOf] for a type that is known when the program is written. It panics if
// that has no descriptor.
func TypeFor[T any]() *Type {
	t, err := TypeOf(reflect.TypeFor[T]())
	if err != nil {
		panic("udr: " + err.Error())
	}
	return t
}

// TypeOf returns the descriptor of a Go type, the same one each time.
//
//	bool, string, float64, float32         bool, string, float
//	any integer                            int
//	[Decimal], time.Time, time.Duration    decimal, time, duration
//	netip.Addr, []byte                     ip, bytes
//	[]T, map[string]T, map[int]T           list, map
//	*T                                     as T; a field of it is optional
//	a struct that has a name               the record type of that name
//
// A struct's fields are first its exported ones, with those of the structs that it embeds,
// and then its getters by name. All are written in snake case: CallerID is caller_id. The tag
// udr:"name" gives another name, udr:"-" leaves a field out, and places:"4" fixes a decimal's.
//
// A getter is a method X or GetX, other than String, Error and GoString, that takes nothing
// and returns one value of such a type. With a method SetX, which takes that value and may
// return an error, it is a field like any other. Alone it is read-only, and absent until
// [Record.Compute]. A record keeps only fields, so a getter must depend on nothing else.
func TypeOf(goType reflect.Type) (*Type, error) {
	c, err := conversionOf(goType)
	if err != nil {
		return nil, err
	}
	return c.typ, nil
}

// ValueOf returns a copy of a Go value, with the type that [TypeOf] gives it. A nil pointer is absent.
func ValueOf(from any) (Value, error) {
	if from == nil {
		return Value{}, nil
	}
	c, err := conversionOf(reflect.TypeOf(from))
	if err != nil {
		return Value{}, err
	}
	return c.read(reflect.ValueOf(from))
}

// Scan copies v into what target points to, for which [TypeOf] must give the type of v.
func (v Value) Scan(target any) error {
	to := reflect.ValueOf(target)
	if to.Kind() != reflect.Pointer || to.IsNil() {
		return fmt.Errorf("expected a pointer to scan into, but got %T", target)
	}
	c, err := conversionOf(to.Type().Elem())
	if err != nil {
		return err
	}
	return c.assign(to.Elem(), v)
}

// Scan copies r into the struct that target points to, from which its type was made.
func (r *Record) Scan(target any) error { return RecordValue(r).Scan(target) }

// SetFrom sets all fields of r from the struct that its type was made from, or a pointer to it.
func (r *Record) SetFrom(from any) error {
	source := reflect.Indirect(reflect.ValueOf(from))
	switch {
	case r.sealed:
		return ErrSealed
	case r.typ.origin == nil || !source.IsValid() || source.Type() != r.typ.origin.goType:
		return fmt.Errorf("cannot set a %s record from a %T", r.typ, from)
	}
	return r.typ.origin.fill(r, source)
}

// Compute brings the fields that have getters up to date, at any depth, and fails if a
// setter refuses its value or a getter panics. weir calls it on each record that is
// decoded, routed or replayed, and [Record.Set] does too. It leaves a sealed record as it is.
// For weir's own use.
func (r *Record) Compute() error {
	if !r.typ.computes {
		return nil
	}
	return r.compute()
}

func (r *Record) compute() error {
	if r.sealed {
		return nil
	}
	for _, i := range r.typ.nested {
		if err := r.values[i].compute(); err != nil {
			return err
		}
	}
	if s := r.typ.origin; s != nil && s.hasGetters {
		return s.compute(r)
	}
	return nil
}

func (v Value) compute() (err error) {
	switch v.Kind() {
	case KindRecord:
		return v.Record().Compute()
	case KindList:
		for i := 0; i < len(v.List()) && err == nil; i++ {
			err = v.List()[i].compute()
		}
	case KindMap:
		for _, item := range v.Map().All() {
			if err = item.compute(); err != nil {
				break
			}
		}
	}
	return err
}

// conversions holds each that has been made, by its Go type.
var conversions sync.Map

func conversionOf(goType reflect.Type) (*conversion, error) { return reflector{}.conversion(goType) }
