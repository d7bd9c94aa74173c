package standin

import (
	"slices"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/udr"
)

// Value returns a value with the identifier replaced at any depth, and whether it was there. It changes nested records in place.
func (r *Replacer) Value(v udr.Value) (_ udr.Value, found bool) {
	switch v.Kind() {
	case udr.KindString:
		text := r.Text(v.Text())
		return udr.StringValue(text), text != v.Text()
	case udr.KindBytes:
		text := r.Text(v.Text())
		return udr.BytesValue(text), text != v.Text()
	case udr.KindInt:
		number := r.Number(v.Int())
		return udr.IntValue(number), number != v.Int()
	case udr.KindIP:
		if r.address.IsValid() && v.IP() == r.address {
			return udr.IPValue(addressOf(r.StandIn)), true
		}
	case udr.KindRecord:
		return v, r.Record(v.Record())
	case udr.KindList:
		return r.list(v.List())
	case udr.KindMap:
		return r.entries(v.Map())
	}
	return v, false
}

func (r *Replacer) list(items []udr.Value) (_ udr.Value, found bool) {
	items = slices.Clone(items)
	for i := range items {
		replaced, holds := r.Value(items[i])
		items[i] = replaced
		found = found || holds
	}
	return udr.ListValue(items), found
}

func (r *Replacer) entries(m *udr.Map) (_ udr.Value, found bool) {
	replaced := new(udr.Map)
	for key, item := range m.All() {
		key, inKey := r.Value(key)
		item, inItem := r.Value(item)
		replaced.Set(key, item)
		found = found || inKey || inItem
	}
	return udr.MapValue(replaced), found
}

// Record replaces the identifier in a record's fields and error messages, and reports whether it was there.
func (r *Replacer) Record(record *udr.Record) (found bool) {
	for i, field := range record.Type().Fields() {
		switch replaced, holds := r.Value(record.At(i)); {
		case holds && replaced.Kind() == udr.KindInt && r.Amounts[field.Name]:
			r.Spared++
		case holds:
			record.Put(i, replaced)
			found = true
		}
	}
	codes := slices.Clone(record.Errors())
	record.ClearErrors()
	for _, e := range codes {
		replaced := udr.ErrorCode{Code: r.Text(e.Code), Message: r.Text(e.Message)}
		record.AddError(replaced.Code, replaced.Message)
		found = found || replaced != e
	}
	return found
}

// Encoded is Record for what [codec.Append] has written. It returns data itself unless the identifier was there.
func (r *Replacer) Encoded(data []byte) ([]byte, error) {
	if !r.MayBeIn(data) {
		return data, nil
	}
	record, err := new(codec.Decoder).Decode(data)
	if err != nil || !r.Record(record) {
		return data, err
	}
	return codec.Append(nil, record), nil
}

// Values is Encoded for a record whose head is kept apart from its values.
func (r *Replacer) Values(head, values []byte) ([]byte, error) {
	if !r.MayBeIn(values) {
		return values, nil
	}
	replaced, err := r.Encoded(slices.Concat(head, values))
	return replaced[len(head):], err
}

// Key is Values for the fields of a key, which need no head.
func (r *Replacer) Key(values []byte) ([]byte, error) {
	return codec.MapFlat(values, func(v udr.Value) udr.Value {
		replaced, _ := r.Value(v)
		return replaced
	})
}
