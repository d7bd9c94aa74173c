package standin

import (
	"slices"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/udr"
)

// Value returns that of the field with a dotted name, with the identifier replaced at any depth, and whether it was there.
// It changes nested records in place.
func (r *Replacer) Value(path string, v udr.Value) (_ udr.Value, found bool) {
	switch v.Kind() {
	case udr.KindString:
		text := []byte(v.Text())
		if r.Field(udr.KindString, text) {
			return udr.StringValue(string(text)), true
		}
	case udr.KindBytes:
		text := r.Text(v.Text())
		return udr.BytesValue(text), text != v.Text()
	case udr.KindInt:
		number := r.Number(path, v.Int())
		return udr.IntValue(number), number != v.Int()
	case udr.KindIP:
		if r.address.IsValid() && v.IP() == r.address {
			return udr.IPValue(addressOf(r.StandIn)), true
		}
	case udr.KindRecord:
		return v, r.record(path+".", v.Record())
	case udr.KindList:
		return r.list(path, v.List())
	case udr.KindMap:
		return r.entries(path, v.Map())
	}
	return v, false
}

// KeyValue is Value for a part of a key, which is never a quantity.
func (r *Replacer) KeyValue(v udr.Value) (_ udr.Value, found bool) {
	if v.Kind() == udr.KindInt && r.isNumber(v.Int()) {
		return udr.IntValue(numberOf(r.StandIn)), true
	}
	return r.Value("", v)
}

// item has a record go by its own fields, since a list or a map is personal as soon as one of those is.
func (r *Replacer) item(path string, v udr.Value) (_ udr.Value, found bool) {
	if v.Kind() == udr.KindRecord {
		return v, r.Record(v.Record())
	}
	return r.Value(path, v)
}

func (r *Replacer) list(path string, items []udr.Value) (_ udr.Value, found bool) {
	items = slices.Clone(items)
	for i := range items {
		replaced, holds := r.item(path, items[i])
		items[i] = replaced
		found = found || holds
	}
	return udr.ListValue(items), found
}

func (r *Replacer) entries(path string, m *udr.Map) (_ udr.Value, found bool) {
	replaced := new(udr.Map)
	for key, item := range m.All() {
		key, inKey := r.item(path, key)
		item, inItem := r.item(path, item)
		replaced.Set(key, item)
		found = found || inKey || inItem
	}
	return udr.MapValue(replaced), found
}

// Record replaces the identifier in a record's fields and error messages, and reports whether it was there.
func (r *Replacer) Record(record *udr.Record) (found bool) { return r.record("", record) }

func (r *Replacer) record(prefix string, record *udr.Record) (found bool) {
	for i, field := range record.Type().Fields() {
		if replaced, holds := r.Value(prefix+field.Name, record.At(i)); holds {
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
		replaced, _ := r.KeyValue(v)
		return replaced
	})
}
