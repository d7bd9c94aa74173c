package codec

import "github.com/weir/weir/pkg/udr"

// MapFlat changes each value that [AppendValues] has written of a record which has only single values and no error code.
// Those name their own kinds, so it needs no type.
func MapFlat(values []byte, change func(udr.Value) udr.Value) (changed []byte, _ error) {
	in := reader{rest: values}
	for len(in.rest) > 0 {
		var v udr.Value
		// The count of error codes reads as one more absent value.
		if kind := udr.Kind(in.byte()); kind != udr.KindAbsent {
			v = change(in.primitive(kind))
		}
		changed = AppendValue(changed, v)
	}
	return changed, in.end()
}
