package jsonl

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// source implements [records.Source].
type source struct {
	records.Cursor
	*syntax
	nextObject func() (string, error)
	values     *records.Values
	scanner    scanner
	given      []bool // a stack: for each object being read, which fields had a key

	// The present object.
	object tree
	typ    *records.Record
}

func (s *source) Next(candidates []*records.Record) (_ *records.Record, fault, err error) {
	text, err := s.nextObject()
	if err != nil {
		return nil, nil, err
	}
	if s.object, fault = s.scanner.scan(text); fault != nil && len(candidates) > 1 {
		return nil, fault, nil
	} else if fault != nil {
		return candidates[0], fault, nil
	}
	for _, s.typ = range candidates {
		if !slices.ContainsFunc(s.typ.Keys, s.lacks) {
			return s.typ, nil, nil
		}
	}
	return nil, records.Unknown(candidates, format.Quote(text)), nil
}

func (s *source) lacks(key *records.Field) bool {
	keys := s.keys[&s.typ.Group]
	for member := range s.object.members() {
		if i, found := keys.Find(member[0].key); found && keys.Fields[i] == key {
			return !s.values.Selects(key, member[0].text)
		}
	}
	return true
}

func (s *source) Fill(row *udr.Record) error { return s.fill(row, &s.typ.Group, s.object) }

func (s *source) fill(row *udr.Record, g *records.Group, object tree) (fault error) {
	keys, base := s.keys[g], len(s.given)
	s.given = append(s.given, make([]bool, len(keys.Fields))...)
	for member := range object.members() {
		i, found := keys.Find(member[0].key)
		if !found || keys.Fields[i].IsPadding() {
			continue
		}
		f := keys.Fields[i]
		if s.given[base+i] {
			fault = cmp.Or(fault, fmt.Errorf("%s: %w", f.Name, errRepeatedKey))
			continue
		}
		s.given[base+i] = true
		if f.Optional && member[0].kind == kindNull {
			continue
		}
		if value, err := s.convert(f, f.Type, member); err != nil {
			fault = cmp.Or(fault, fmt.Errorf("%s: %w", f.Name, err))
		} else {
			row.Put(f.Index, value)
		}
	}
	for i, f := range keys.Fields {
		if fault == nil && !s.given[base+i] && !f.Optional && !f.IsPadding() {
			fault = fmt.Errorf("%s: the key is missing; if it may be, declare it as optional", keys.Names[i])
		}
	}
	s.given = s.given[:base]
	return fault
}

// convert reads the value of a field or, as t says, one of its items.
func (s *source) convert(f *records.Field, t *udr.Type, value tree) (udr.Value, error) {
	switch n := value[0]; {
	case t != f.Item && n.kind == kindList:
		return convertItems(value, func(item tree) (udr.Value, error) { return s.convert(f, f.Item, item) })
	case t.Kind() == udr.KindRecord && n.kind == kindObject:
		inner := udr.New(t)
		return udr.RecordValue(inner), s.fill(inner, f.Inner, value)
	case scalar.Fits(t) && n.kind == kindString, t == udr.BoolType && n.kind == kindBool:
		return s.values.Parse(f, n.text)
	case n.kind == kindNumber && (t == udr.TimeType || isNumber(t) || t == udr.StringType && scalar.IsDigits(n.text)):
		return s.values.ParseLiteral(f, n.text)
	}
	// What is left is a map, a list of lists, or a fault.
	return (&converter{values: s.values.Parser(f)}).convert(t, value)
}

func isNumber(t *udr.Type) bool {
	return t == udr.IntType || t == udr.FloatType || t.Kind() == udr.KindDecimal
}
