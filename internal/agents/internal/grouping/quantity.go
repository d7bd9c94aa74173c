package grouping

import (
	"fmt"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

var maxAddend = udecimal.MustFromInt64(1e15, 0)

// IsTooLarge keeps a sum from outgrowing a decimal's 38 digits.
func IsTooLarge(v udr.Value) bool {
	return v.Kind() == udr.KindDecimal && v.Decimal().Abs().Cmp(maxAddend) >= 0
}

// AddsUp reports whether the values of a type have an exact sum.
func AddsUp(t *udr.Type) bool {
	return t.Kind() == udr.KindInt || t.Kind() == udr.KindDecimal || t.Kind() == udr.KindDuration
}

// AsDecimal returns zero for an absent value.
func AsDecimal(v udr.Value) udr.Decimal {
	switch v.Kind() {
	case udr.KindInt:
		return udecimal.MustFromInt64(v.Int(), 0)
	case udr.KindDuration:
		return udecimal.MustFromInt64(int64(v.Duration()), 0)
	}
	return v.Decimal()
}

// FromDecimal undoes AsDecimal.
func FromDecimal(d udr.Decimal, t *udr.Type) (udr.Value, error) {
	if t.Kind() == udr.KindDecimal {
		return udr.DecimalValue(d)
	}
	n, err := d.Int64()
	if err != nil {
		return udr.Value{}, fmt.Errorf("%s is too large for the type %s", d, t)
	} else if t.Kind() == udr.KindDuration {
		return udr.DurationValue(time.Duration(n)), nil
	}
	return udr.IntValue(n), nil
}
