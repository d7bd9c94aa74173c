package codec

import (
	"fmt"

	"github.com/weir/weir/pkg/udr"
)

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
