// Package codec turns a record into bytes that describe themselves, so that it can
// be kept and come back after its workflow has changed.
//
// The bytes are a version, the length of the type and the type, the values in field
// order, and the error codes. Numbers are varints, and text has its length first.
package codec

import (
	"encoding/binary"
	"math"

	"github.com/weir/weir/pkg/udr"
)

const version = 1

// Flags of a field.
const (
	optional = 1 << iota
	readOnly
)

// Append adds r, without its origin, to dst.
func Append(dst []byte, r *udr.Record) []byte {
	dst, _ = new(Encoder).Append(dst, r)
	return dst
}

// Encoder writes the type only when it changes.
type Encoder struct {
	last *udr.Type
	head []byte
}

// Append is as the function, and also returns the size of the values alone.
func (e *Encoder) Append(dst []byte, r *udr.Record) (_ []byte, values int) {
	if r.Type() != e.last {
		e.last = r.Type()
		e.head = Head(r.Type())
	}
	start := len(dst) + len(e.head)
	dst = AppendValues(append(dst, e.head...), r)
	return dst, len(dst) - start
}

// Head returns the bytes with which each record of a type begins.
func Head(t *udr.Type) []byte { return appendText([]byte{version}, string(appendType(nil, t))) }

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func appendType(dst []byte, t *udr.Type) []byte {
	dst = append(dst, byte(t.Kind()))
	switch t.Kind() {
	case udr.KindDecimal:
		if scale, fixed := t.Scale(); fixed {
			return append(dst, byte(scale+1))
		}
		return append(dst, 0)
	case udr.KindMap:
		return appendType(appendType(dst, t.Key()), t.Elem())
	case udr.KindList, udr.KindTable:
		return appendType(dst, t.Elem())
	case udr.KindRecord:
		dst = binary.AppendUvarint(appendText(dst, t.String()), uint64(len(t.Fields())))
		for _, field := range t.Fields() {
			var flags byte
			if field.Optional {
				flags |= optional
			}
			if field.ReadOnly {
				flags |= readOnly
			}
			dst = appendType(append(appendText(dst, field.Name), flags), field.Type)
		}
	}
	return dst
}

// AppendValues adds what follows the head.
func AppendValues(dst []byte, r *udr.Record) []byte {
	for i := range r.Type().Fields() {
		dst = AppendValue(dst, r.At(i))
	}
	dst = binary.AppendUvarint(dst, uint64(len(r.Errors())))
	for _, e := range r.Errors() {
		dst = appendText(appendText(dst, e.Code), e.Message)
	}
	return dst
}

// AppendValue adds v to dst, as its kind and its content. Values of one type give
// the same bytes exactly when they are equal, and their records have the same error codes.
func AppendValue(dst []byte, v udr.Value) []byte {
	dst = append(dst, byte(v.Kind()))
	switch v.Kind() {
	case udr.KindBool:
		if v.Bool() {
			return append(dst, 1)
		}
		return append(dst, 0)
	case udr.KindInt:
		return binary.AppendVarint(dst, v.Int())
	case udr.KindFloat:
		if v.Float() == 0 { // -0 equals 0, but has other bits
			return append(dst, 0)
		}
		return binary.AppendUvarint(dst, math.Float64bits(v.Float()))
	case udr.KindString, udr.KindBytes:
		return appendText(dst, v.Text())
	case udr.KindDecimal:
		var room [48]byte
		text, _ := v.Decimal().AppendText(room[:0]) // which cannot fail
		return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	case udr.KindIP:
		return appendText(dst, string(v.IP().AsSlice()))
	case udr.KindTime:
		t := v.Time()
		return binary.AppendVarint(binary.AppendVarint(dst, t.Unix()), int64(t.Nanosecond()))
	case udr.KindDuration:
		return binary.AppendVarint(dst, int64(v.Duration()))
	case udr.KindRecord:
		return AppendValues(dst, v.Record())
	case udr.KindList:
		dst = binary.AppendUvarint(dst, uint64(len(v.List())))
		for _, item := range v.List() {
			dst = AppendValue(dst, item)
		}
	case udr.KindMap:
		dst = binary.AppendUvarint(dst, uint64(v.Map().Len()))
		for key, item := range v.Map().All() {
			dst = AppendValue(AppendValue(dst, key), item)
		}
	}
	return dst
}
