package udr

import (
	"slices"
	"strings"
)

// Clone returns a copy of v that shares no memory with it. Clone what you keep:
// a string that was decoded holds its whole read buffer in memory.
func (v Value) Clone() Value {
	switch v.Kind() {
	case KindString:
		return StringValue(strings.Clone(v.Text()))
	case KindBytes:
		return BytesValue(strings.Clone(v.Text()))
	case KindRecord:
		return RecordValue(v.Record().Clone())
	case KindList:
		items := slices.Clone(v.List())
		for i, item := range items {
			items[i] = item.Clone()
		}
		return ListValue(items)
	case KindMap:
		clone := new(Map)
		for key, item := range v.Map().All() {
			clone.Set(key.Clone(), item.Clone())
		}
		return MapValue(clone)
	}
	return v
}

// Clone returns a copy of r that may be changed, and kept for any time.
func (r *Record) Clone() *Record {
	clone := &Record{typ: r.typ, values: make([]Value, len(r.values)), Origin: r.Origin, errors: slices.Clone(r.errors)}
	for i, v := range r.values {
		clone.values[i] = v.Clone()
	}
	return clone
}

// CopyFrom makes r equal to src, a record of the same type, such that changing
// one does not change the other. Unlike Clone it allocates nothing for a flat record.
func (r *Record) CopyFrom(src *Record) {
	r.mustBeOpen()
	if r.typ != src.typ {
		panic("udr: cannot copy " + src.typ.name + " into " + r.typ.name)
	}
	copy(r.values, src.values)
	for _, i := range r.typ.nested {
		r.values[i] = r.values[i].Clone()
	}
	r.Origin, r.errors = src.Origin, slices.Clone(src.errors)
}
