package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"
	"unsafe"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

// maxDepth is far deeper than any type that a workflow can declare.
const maxDepth = 200

var errDamaged = errors.New("the stored record is damaged")

// Decoder reads records. It remembers the last type, which the next record mostly shares.
type Decoder struct {
	encodedType string
	last        *udr.Type
	// like is the type that was last asked for, and likeHead its head.
	like     *udr.Type
	likeHead []byte
}

// Decode returns the record in data, with the type that it had when it was written.
func (d *Decoder) Decode(data []byte) (*udr.Record, error) {
	in := &reader{rest: data}
	if err := d.readHead(in); err != nil {
		return nil, err
	}
	r := in.record(d.last)
	if err := in.end(); err != nil {
		return nil, err
	}
	return r, nil
}

// DecodeInto is Decode, but if the record was written with a type just like that of r, it resets and
// returns r. The text of r then stays in data, which must never change.
func (d *Decoder) DecodeInto(r *udr.Record, data []byte) (*udr.Record, error) {
	if d.like != r.Type() {
		d.like = r.Type()
		d.likeHead = Head(d.like)
	}
	values, isLike := bytes.CutPrefix(data, d.likeHead)
	if !isLike {
		return d.Decode(data)
	}
	r.Reset()
	if err := Fill(r, d.like, values); err != nil {
		return nil, err
	}
	return r, nil
}

func (d *Decoder) readHead(in *reader) error {
	if v := in.byte(); in.err == nil && v != version {
		return fmt.Errorf("the stored record has version %d, which this weir does not know", v)
	}
	if encodedType := in.bytes(); d.last == nil || string(encodedType) != d.encodedType {
		types := &reader{rest: encodedType}
		t := types.typ(0)
		if types.err != nil || t.Kind() != udr.KindRecord {
			return errDamaged
		}
		d.encodedType, d.last = string(encodedType), t
	}
	return nil
}

// TypeOf undoes [Head].
func TypeOf(head []byte) (*udr.Type, error) {
	var d Decoder
	err := d.readHead(&reader{rest: head})
	return d.last, err
}

// Fill undoes [AppendValues] for a record of type t, whose fields r must begin with.
// Its text stays in values, which must never change.
func Fill(r *udr.Record, t *udr.Type, values []byte) error {
	in := reader{rest: values, shares: true}
	in.fill(r, t)
	return in.end()
}

// reader yields zeros after its first error.
type reader struct {
	rest []byte
	err  error
	// shares means that text is not copied.
	shares bool
}

func (in *reader) end() error {
	if in.err != nil || len(in.rest) > 0 {
		return errDamaged
	}
	return nil
}

func (in *reader) check(err error) {
	if err != nil {
		in.rest, in.err = nil, err
	}
}

func (in *reader) require(condition bool) bool {
	if !condition {
		in.check(errDamaged)
	}
	return condition
}

func (in *reader) byte() (b byte) {
	if in.require(len(in.rest) > 0) {
		b, in.rest = in.rest[0], in.rest[1:]
	}
	return b
}

func varint[N int64 | uint64](in *reader, parse func([]byte) (N, int)) N {
	n, size := parse(in.rest)
	if !in.require(size > 0) {
		return 0
	}
	in.rest = in.rest[size:]
	return n
}

// count reads the number of things that follow, each of at least one byte.
func (in *reader) count() int {
	n := varint(in, binary.Uvarint)
	if !in.require(n <= uint64(len(in.rest))) {
		return 0
	}
	return int(n)
}

func (in *reader) bytes() []byte {
	n := in.count()
	data := in.rest[:n]
	in.rest = in.rest[n:]
	return data
}

func (in *reader) text() string {
	data := in.bytes()
	if in.shares {
		return unsafe.String(unsafe.SliceData(data), len(data))
	}
	return string(data)
}

var primitives = map[udr.Kind]*udr.Type{
	udr.KindBool: udr.BoolType, udr.KindInt: udr.IntType, udr.KindFloat: udr.FloatType,
	udr.KindString: udr.StringType, udr.KindTime: udr.TimeType, udr.KindDuration: udr.DurationType,
	udr.KindIP: udr.IPType, udr.KindBytes: udr.BytesType,
}

// typ never returns nil, so that its callers need not look for errors.
func (in *reader) typ(depth int) *udr.Type {
	in.require(depth < maxDepth)
	kind := udr.Kind(in.byte())
	t, err := primitives[kind], error(nil)
	switch kind {
	case udr.KindDecimal:
		t = udr.DecimalType
		if scale := in.byte(); scale > 0 {
			t, err = udr.FixedDecimalType(int(scale) - 1)
		}
	case udr.KindList:
		t = udr.ListType(in.typ(depth + 1))
	case udr.KindTable:
		t, err = udr.TableType(in.typ(depth + 1))
	case udr.KindMap:
		t, err = udr.MapType(in.typ(depth+1), in.typ(depth+1))
	case udr.KindRecord:
		name := in.text()
		var fields []udr.Field
		for n := in.count(); n > 0 && in.err == nil; n-- {
			name, flags := in.text(), in.byte()
			fields = append(fields, udr.Field{
				Name: name, Type: in.typ(depth + 1), Optional: flags&optional != 0, ReadOnly: flags&readOnly != 0,
			})
		}
		t, err = udr.RecordType(name, fields...)
	}
	if !in.require(err == nil && t != nil) {
		return udr.BoolType
	}
	return t
}

func (in *reader) record(t *udr.Type) *udr.Record {
	r := udr.New(t)
	in.fill(r, t)
	return r
}

func (in *reader) fill(r *udr.Record, t *udr.Type) {
	fields := t.Fields()
	for i := range fields {
		r.Put(i, in.value(fields[i].Type))
	}
	for n := in.count(); n > 0 && in.err == nil; n-- {
		r.AddError(in.text(), in.text())
	}
}

func (in *reader) value(t *udr.Type) udr.Value {
	kind := udr.Kind(in.byte())
	if kind == udr.KindAbsent || !in.require(kind == t.Kind() || kind == udr.KindList && t.Kind() == udr.KindTable) {
		return udr.Value{}
	}
	switch kind {
	case udr.KindRecord:
		return udr.RecordValue(in.record(t))
	case udr.KindList:
		var items []udr.Value
		for n := in.count(); n > 0 && in.err == nil; n-- {
			items = append(items, in.value(t.Elem()))
		}
		return udr.ListValue(items)
	case udr.KindMap:
		m := new(udr.Map)
		for n := in.count(); n > 0 && in.err == nil; n-- {
			m.Set(in.value(t.Key()), in.value(t.Elem()))
		}
		return udr.MapValue(m)
	}
	return in.primitive(kind)
}

func (in *reader) primitive(kind udr.Kind) udr.Value {
	switch kind {
	case udr.KindBool:
		return udr.BoolValue(in.byte() != 0)
	case udr.KindInt:
		return udr.IntValue(varint(in, binary.Varint))
	case udr.KindFloat:
		return udr.FloatValue(math.Float64frombits(varint(in, binary.Uvarint)))
	case udr.KindString:
		return udr.StringValue(in.text())
	case udr.KindBytes:
		return udr.BytesValue(in.text())
	case udr.KindTime:
		return udr.TimeValue(time.Unix(varint(in, binary.Varint), varint(in, binary.Varint)))
	case udr.KindDuration:
		return udr.DurationValue(time.Duration(varint(in, binary.Varint)))
	case udr.KindIP:
		var addr netip.Addr
		in.check(addr.UnmarshalBinary([]byte(in.text())))
		return udr.IPValue(addr)
	case udr.KindDecimal:
		d, err := udecimal.Parse(in.text())
		in.check(err)
		v, err := udr.DecimalValue(d)
		in.check(err)
		return v
	}
	in.check(errDamaged)
	return udr.Value{}
}
