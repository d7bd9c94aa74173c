package jsonl

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

var errRepeatedKey = errors.New("the key appears twice")

// converter gives JSON values their declared types.
type converter struct {
	values scalar.Parser
	// inferred means that the types came from the line, so keys match exactly and
	// an empty string is a value.
	inferred  bool
	asText    bool
	loneItems bool
	finders   map[*udr.Type]format.FieldFinder
	given     []bool // a stack: for each record being filled, which fields had a key
}

func (c *converter) fill(record *udr.Record, object tree) error {
	fields, base := record.Type().Fields(), len(c.given)
	c.given = append(c.given, make([]bool, len(fields))...)
	defer func() { c.given = c.given[:base] }()

	next := 0 // keys mostly come in the order of the fields
	for member := range object.members() {
		i, found := next, next < len(fields) && fields[next].Name == member[0].key
		if !found {
			if i, found = c.find(record.Type(), member[0].key); !found {
				continue
			}
		}
		next = i + 1
		if c.given[base+i] {
			return fmt.Errorf("%s: %w", fields[i].Name, errRepeatedKey)
		}
		c.given[base+i] = true
		if fields[i].Optional && c.isEmpty(fields[i].Type, member[0]) {
			continue
		}
		var value udr.Value
		var err error
		switch n := &member[0]; {
		case n.origin != 0:
			value, err = c.convert(fields[i].Type, member)
		case n.kind == kindString && fields[i].Type == udr.StringType:
			value = udr.StringValue(n.text)
		case n.kind == kindString && fields[i].Type == udr.TimeType && base == 0:
			value, err = c.values.ParseField(i, udr.TimeType, n.text)
		default:
			value, err = c.convert(fields[i].Type, member)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", fields[i].Name, err)
		}
		record.Put(i, value)
	}
	for i, field := range fields {
		if !c.given[base+i] && !field.Optional {
			return fmt.Errorf("%s: the key is missing; if it may be, declare it as %s?", field.Name, field.Type)
		}
	}
	return nil
}

func (c *converter) find(t *udr.Type, key string) (int, bool) {
	if i, found := t.Index(key); found || c.inferred {
		return i, found
	}
	finder, made := c.finders[t]
	if !made {
		if c.finders == nil {
			c.finders = map[*udr.Type]format.FieldFinder{}
		}
		finder = format.NewFieldFinder(t)
		c.finders[t] = finder
	}
	return finder.Find(key)
}

func (c *converter) isEmpty(t *udr.Type, n node) bool {
	return n.kind == kindNull || n.kind == kindString && !c.inferred && scalar.IsEmpty(t, n.text)
}

func (c *converter) convert(t *udr.Type, value tree) (udr.Value, error) {
	if value[0].origin&fromBinary != 0 {
		if err := c.checkHex(t, value[0].text); err != nil {
			return udr.Value{}, err
		}
	}
	switch n, want := value[0], t.Kind(); {
	case n.origin&fromDecimal != 0 && want == udr.KindDecimal:
		return scalar.ParseExact(t, n.text)
	case n.kind == kindString && scalar.Fits(t), n.kind == kindBool && want == udr.KindBool, n.kind == kindNumber && want == udr.KindTime:
		return c.values.Parse(t, n.text)
	case n.kind == kindNumber && isNumber(t):
		return scalar.ParseLiteral(t, n.text)
	case n.kind == kindNumber && want == udr.KindString && scalar.IsDigits(n.text):
		return udr.StringValue(n.text), nil
	case c.asText && want == udr.KindString && n.kind == kindNull:
		return udr.StringValue(""), nil
	case c.asText && want == udr.KindString && n.kind < kindList:
		return udr.StringValue(n.text), nil
	case n.kind == kindList && (want == udr.KindList || want == udr.KindTable):
		return convertItems(value, func(item tree) (udr.Value, error) { return c.convert(t.Elem(), item) })
	case c.loneItems && want == udr.KindList:
		item, err := c.convert(t.Elem(), value)
		return udr.ListValue([]udr.Value{item}), err
	case n.kind == kindObject && want == udr.KindMap:
		return c.convertMap(t, value)
	case n.kind == kindObject && want == udr.KindRecord:
		record := udr.New(t)
		return udr.RecordValue(record), c.fill(record, value)
	case n.kind == kindNull:
		return udr.Value{}, fmt.Errorf("expected %s but found null", t)
	default:
		return udr.Value{}, fmt.Errorf("expected %s but found %s, %s", t, n.kind, format.Quote(n.text))
	}
}

func convertItems(list tree, convert func(item tree) (udr.Value, error)) (udr.Value, error) {
	var items []udr.Value
	for member := range list.members() {
		item, err := convert(member)
		if err != nil {
			return udr.Value{}, fmt.Errorf("item %d: %w", len(items), err)
		}
		items = append(items, item)
	}
	return udr.ListValue(items), nil
}

func (c *converter) convertMap(t *udr.Type, object tree) (udr.Value, error) {
	items := new(udr.Map)
	for member := range object.members() {
		if err := c.addToMap(items, t, member); err != nil {
			return udr.Value{}, fmt.Errorf("key %s: %w", format.Quote(member[0].key), err)
		}
	}
	return udr.MapValue(items), nil
}

func (c *converter) addToMap(items *udr.Map, t *udr.Type, member tree) error {
	if member[0].origin&keyFromBinary != 0 {
		if err := c.checkHex(t.Key(), member[0].key); err != nil {
			return err
		}
	}
	key, err := c.values.Parse(t.Key(), member[0].key)
	if err != nil {
		return err
	}
	if !items.Get(key).IsAbsent() {
		return errRepeatedKey
	}
	item, err := c.convert(t.Elem(), member)
	if err == nil {
		items.Set(key, item)
	}
	return err
}
