package column

import (
	"slices"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

// Source has the fields of some records, which are converted only if they are read.
type Source interface {
	// Field returns one for all rows.
	Field(i int) *Vector
	// FieldAt returns one for a single row.
	FieldAt(i int, row int32) udr.Value
}

// Records returns a vector of them. Each field that SetField does not give comes from source or,
// if that is nil, is as in a new record.
func (p *Pool) Records(t *udr.Type, size int, source Source) *Vector {
	v := p.header(t, size)
	v.source = source
	return v
}

// SetField gives records a field, before anyone else sees them.
func (v *Vector) SetField(i int, values *Vector) { v.fields[i] = values }

// Field implements [Source]. In a row whose record is absent it holds anything.
func (v *Vector) Field(i int) *Vector {
	if v.fields[i] == nil {
		v.fields[i] = v.load(i)
	}
	return v.fields[i]
}

func (v *Vector) load(i int) *Vector {
	field := &v.Type.Fields()[i]
	switch {
	case v.source != nil:
		return v.source.Field(i)
	case v.Values == nil:
		return v.pool.Repeat(field.Type, v.size, Unset(field))
	}
	loaded := v.pool.Vector(field.Type, v.size)
	for row, value := range v.Values {
		if r := value.Record(); r != nil {
			loaded.Set(int32(row), r.At(i))
		}
	}
	return loaded
}

// Unset returns what a field holds in a new record.
func Unset(field *udr.Field) udr.Value {
	if field.Optional {
		return udr.Value{}
	}
	return field.Type.Zero()
}

// FieldAt implements [Source].
func (v *Vector) FieldAt(i int, row int32) udr.Value {
	if v.fields[i] == nil && v.source != nil {
		return v.source.FieldAt(i, row)
	}
	return v.Field(i).Value(row)
}

func (v *Vector) newRecord(row int32) *udr.Record {
	r := v.pool.New(v.Type)
	for i := range v.fields {
		r.Put(i, v.FieldAt(i, row))
	}
	return r
}

// Path leads to a field, through any records that it lies in.
type Path []int

// PathOf returns that of a field of the type t.
func PathOf(t *udr.Type, field udr.Path) (path Path) {
	for name := range strings.SplitSeq(field.String(), ".") {
		i, _ := t.Index(name) // the field has been found in t before
		path = append(path, i)
		t = t.Fields()[i].Type
	}
	return path
}

// At returns a field of records. It is absent where a record on the way to it is.
func (v *Vector) At(path Path) *Vector {
	v = v.Field(path[0])
	for _, i := range path[1:] {
		holder := v
		v = holder.Field(i)
		if holder.Absent != nil {
			v = Merge(v, v.pool.Repeat(v.Type, v.size, udr.Value{}), holder.AbsentRows())
		}
	}
	return v
}

// IsComputed reports whether a value of a type may have fields that a build's own code keeps up to date, which needs a record.
func IsComputed(t *udr.Type) bool {
	if t.Elem() != nil {
		return IsComputed(t.Elem())
	}
	return slices.ContainsFunc(t.Fields(), func(f udr.Field) bool { return f.Computed || IsComputed(f.Type) })
}

// IsPlain reports whether columns can hold all that there is to a record within another, which may be nil.
func IsPlain(r *udr.Record) bool { return r == nil || r.Origin == udr.Origin{} && fitsColumns(r) }

// fitsColumns is false for a record with error codes, and for one that an agent has put a wrong value in.
func fitsColumns(r *udr.Record) bool {
	fields := r.Type().Fields()
	for i := range fields {
		value, field := r.At(i), &fields[i]
		switch kind := value.Kind(); {
		case kind == udr.KindRecord && (value.Record().Type() != field.Type || !IsPlain(value.Record())):
			return false
		case kind == field.Type.Kind():
		case kind == udr.KindAbsent && field.Optional:
		case kind != udr.KindList || field.Type.Kind() != udr.KindTable:
			return false
		}
	}
	return len(r.Errors()) == 0
}
