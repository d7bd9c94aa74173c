package aggregate

import "github.com/weir/weir/pkg/udr"

// holdsAmounts reports whether values of a type can be subtracted: numbers that add up, or a map of those.
func holdsAmounts(t *udr.Type) bool {
	return addsUp(t) || t.Kind() == udr.KindMap && addsUp(t.Elem())
}

// subtract returns a less b, which hold amounts of the type t. What is absent counts as zero, and
// a map leaves out the keys whose amounts are equal.
func subtract(a, b udr.Value, t *udr.Type) (udr.Value, error) {
	if t.Kind() != udr.KindMap {
		return fromDecimal(asDecimal(a).Sub(asDecimal(b)), t)
	}
	differences := new(udr.Map)
	for _, either := range []udr.Value{a, b} {
		for key := range either.Map().All() {
			difference, err := subtract(a.Map().Get(key), b.Map().Get(key), t.Elem())
			if err != nil {
				return udr.Value{}, err
			}
			if !asDecimal(difference).IsZero() {
				differences.Set(key, difference)
			}
		}
	}
	return udr.MapValue(differences), nil
}
