package codec

import (
	"fmt"

	"github.com/weir/weir/pkg/udr"
)

// DecodeAs is Decode and then [Convert]. The record's text may stay in data, which must never change.
func (d *Decoder) DecodeAs(data []byte, t *udr.Type) (*udr.Record, error) {
	r, err := d.DecodeInto(udr.New(t), data)
	if err != nil {
		return nil, err
	}
	if r.Type() != t || !isConverted(r) {
		return Convert(r, t)
	}
	return r, nil
}

// isConverted reports whether Convert would leave a record of the right type as it is.
func isConverted(r *udr.Record) bool {
	fields := r.Type().Fields()
	for i := range fields {
		field, v := &fields[i], r.At(i)
		if field.Computed || field.Type.Kind() >= udr.KindRecord || (!v.IsAbsent() || !field.Optional) && field.Type.Check(v) != nil {
			return false
		}
	}
	return true
}

// Convert returns r as a record of type t, matching fields by name. Fields that t
// lacks are left behind. A value is never made up or retyped: that is an error.
func Convert(r *udr.Record, t *udr.Type) (*udr.Record, error) {
	converted := udr.New(t)
	for i, field := range t.Fields() {
		var v udr.Value
		if from, found := r.Type().Index(field.Name); found {
			v = r.At(from)
		}
		if v.IsAbsent() && field.Optional || field.Computed && field.ReadOnly {
			continue
		}
		v, err := convertValue(v, field.Type)
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", t, field.Name, err)
		}
		converted.Put(i, v)
	}
	for _, e := range r.Errors() {
		converted.AddError(e.Code, e.Message)
	}
	return converted, converted.Compute()
}

func convertValue(v udr.Value, t *udr.Type) (_ udr.Value, err error) {
	switch kind := v.Kind(); {
	case kind == udr.KindRecord && t.Kind() == kind:
		r, err := Convert(v.Record(), t)
		return udr.RecordValue(r), err
	case kind == udr.KindList && (t.Kind() == kind || t.Kind() == udr.KindTable):
		items := make([]udr.Value, len(v.List()))
		for i, item := range v.List() {
			if items[i], err = convertValue(item, t.Elem()); err != nil {
				return udr.Value{}, err
			}
		}
		return udr.ListValue(items), nil
	case kind == udr.KindMap && t.Kind() == kind:
		m := new(udr.Map)
		for key, item := range v.Map().All() {
			if item, err = convertValue(item, t.Elem()); err != nil {
				return udr.Value{}, err
			}
			m.Set(key, item)
		}
		v = udr.MapValue(m)
	}
	return v, t.Check(v)
}
