package udr

import (
	"slices"
	"strings"
)

// Record is one usage record: a value for each field of its type, the place
// that it came from, and its error codes.
//
// A record is sealed when it is routed. From then on several agents may see it,
// and it must stay as it is in case one of them rejects it. An agent changes a
// copy instead: see [Record.CopyFrom].
type Record struct {
	Origin Origin

	typ    *Type
	values []Value
	errors []ErrorCode
	sealed bool
}

// Origin is where a record, or the one that it was made from, was read.
type Origin struct {
	// Source is the name of the file or other source.
	Source string
	// Line counts from 1. It is 0 in a format that has no lines.
	Line int64
	// Offset is the position of the record's first byte, after decompression.
	Offset int64
	// TraceKey is the fingerprint by which weir trace finds the record, or 0. weir sets it.
	TraceKey uint64
}

// ErrorCode is a mark that something is wrong with a record.
type ErrorCode struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// New returns a record of type t, in which optional fields are absent and the
// others hold their zero value.
func New(t *Type) *Record {
	r := &Record{typ: t, values: make([]Value, len(t.fields))}
	r.Reset()
	return r
}

// Reset makes r as good as new, so that its memory can be used again. Only
// whoever called [New] may call it, once nobody else holds r. For weir's own use.
func (r *Record) Reset() {
	r.Origin = Origin{}
	r.errors = nil
	r.sealed = false
	copy(r.values, r.typ.blank)
	for _, i := range r.typ.nested {
		if field := r.typ.fields[i]; !field.Optional {
			r.values[i] = field.Type.Zero()
		}
	}
}

// Type returns the descriptor of r.
func (r *Record) Type() *Type { return r.typ }

// At returns the value of field i.
func (r *Record) At(i int) Value { return r.values[i] }

// Put sets field i without checking v against the field's type, and also if
// the field is read-only. It is the fast path of whoever makes the record.
// It panics if r is sealed.
func (r *Record) Put(i int, v Value) {
	r.mustBeOpen()
	r.values[i] = v
}

// Seal makes r, and the records within it, refuse all changes. Its lists and
// maps must not be changed either. For weir's own use.
func (r *Record) Seal() {
	if r.sealed {
		return
	}
	r.sealed = true
	for _, i := range r.typ.nested {
		r.values[i].seal()
	}
}

// Sealed reports whether r refuses changes. For weir's own use.
func (r *Record) Sealed() bool { return r.sealed }

func (v Value) seal() {
	switch v.Kind() {
	case KindRecord:
		v.Record().Seal()
	case KindList:
		for _, item := range v.List() {
			item.seal()
		}
	case KindMap:
		for _, item := range v.Map().items {
			item.seal()
		}
	}
}

func (r *Record) mustBeOpen() {
	if r.sealed {
		panic(ErrSealed)
	}
}

// AddError marks r with an error code. The codes go with the record along its
// routes, and to ECS if it is rejected. It panics if r is sealed.
func (r *Record) AddError(code, message string) {
	r.mustBeOpen()
	r.errors = append(r.errors, ErrorCode{code, message})
}

// Errors returns the error codes of r, oldest first.
func (r *Record) Errors() []ErrorCode { return r.errors[:len(r.errors):len(r.errors)] }

// ClearErrors removes all error codes. It panics if r is sealed.
func (r *Record) ClearErrors() {
	r.mustBeOpen()
	r.errors = nil
}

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
