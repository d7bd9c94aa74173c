package exact

import (
	"errors"
	"fmt"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

// Fitter turns a value into one of a schema's own type.
type Fitter func(udr.Value) (udr.Value, error)

func same(v udr.Value) (udr.Value, error) { return v, nil }

// NewFitter matches fields by name, at any depth. Those that the schema lacks are left out.
func NewFitter(from, to *udr.Type) (Fitter, error) {
	switch have, want := from.Kind(), to.Kind(); {
	case from == to:
		return same, nil
	case have == udr.KindRecord && want == udr.KindRecord:
		return recordFitter(from, to)
	case (have == udr.KindList || have == udr.KindTable) && want == udr.KindList:
		return listFitter(from, to)
	case have == udr.KindMap && want == udr.KindMap && from.Key() == to.Key():
		return mapFitter(from, to)
	case have == want && have != udr.KindMap:
		return same, nil
	case have == udr.KindIP && want == udr.KindString:
		return func(v udr.Value) (udr.Value, error) { return udr.StringValue(v.String()), nil }, nil
	case have == udr.KindInt && want == udr.KindDecimal:
		return func(v udr.Value) (udr.Value, error) { return udr.DecimalValue(udecimal.MustFromInt64(v.Int(), 0)) }, nil
	}
	return nil, fmt.Errorf("the schema has %s, but the record has %s; convert it in a script", to, from)
}

func recordFitter(from, to *udr.Type) (Fitter, error) {
	type source struct {
		from, to int
		fit      Fitter
	}
	var sources []source
	finder := format.NewFieldFinder(from)
	for i, field := range to.Fields() {
		at, found := finder.Find(field.Name)
		if !found && field.Optional {
			continue
		}
		if !found {
			return nil, fmt.Errorf("the schema needs the field %q, which %s lacks%s", field.Name, from, suggest.Hint(field.Name, from.FieldNames()))
		}
		fit, err := NewFitter(from.Fields()[at].Type, field.Type)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
		sources = append(sources, source{at, i, fit})
	}
	if sources == nil && len(to.Fields()) > 0 {
		return nil, fmt.Errorf("%s has none of the fields of the schema's %s", from, to)
	}
	return func(v udr.Value) (_ udr.Value, err error) {
		fitted := udr.New(to)
		for _, s := range sources {
			field := to.Fields()[s.to]
			value := v.Record().At(s.from)
			if !value.IsAbsent() {
				value, err = s.fit(value)
			} else if !field.Optional {
				err = errors.New("it is absent, but the schema needs it")
			}
			if err != nil {
				return udr.Value{}, fmt.Errorf("%s: %w", field.Name, err)
			}
			fitted.Put(s.to, value)
		}
		return udr.RecordValue(fitted), nil
	}, nil
}

func listFitter(from, to *udr.Type) (Fitter, error) {
	fit, err := NewFitter(from.Elem(), to.Elem())
	return func(v udr.Value) (_ udr.Value, err error) {
		items := make([]udr.Value, len(v.List()))
		for i, item := range v.List() {
			if items[i], err = fit(item); err != nil {
				return udr.Value{}, fmt.Errorf("item %d: %w", i, err)
			}
		}
		return udr.ListValue(items), nil
	}, err
}

func mapFitter(from, to *udr.Type) (Fitter, error) {
	fit, err := NewFitter(from.Elem(), to.Elem())
	return func(v udr.Value) (udr.Value, error) {
		items := new(udr.Map)
		for key, item := range v.Map().All() {
			fitted, err := fit(item)
			if err != nil {
				return udr.Value{}, fmt.Errorf("key %s: %w", key, err)
			}
			items.Set(key, fitted)
		}
		return udr.MapValue(items), nil
	}, err
}
