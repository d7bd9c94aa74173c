package jsonl

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

const (
	// inferredName names the types that are made from a line.
	inferredName = "Object"
	// maxRemembered is how many bytes of outlines an inferrer keeps.
	maxRemembered = 1 << 20
	// maxListFields bounds the work for a list whose objects all have other keys.
	maxListFields = 1 << 20
)

// inferrer finds the type that a line shows. Lines with the same outline share one.
type inferrer struct {
	outline    []byte
	types      map[string]*udr.Type
	remembered int
}

func (in *inferrer) typeOf(object tree) (*udr.Type, error) {
	in.outline = in.outline[:0]
	for _, n := range object {
		numberKind := udr.KindAbsent
		if n.kind == kindNumber {
			if t := scalar.LiteralType(n.text); t != nil {
				numberKind = t.Kind()
			}
		}
		in.outline = binary.AppendUvarint(append(in.outline, byte(n.kind), byte(numberKind)), uint64(n.size))
		in.outline = append(binary.AppendUvarint(in.outline, uint64(len(n.key))), n.key...)
	}
	if t, known := in.types[string(in.outline)]; known {
		return t, nil
	}
	var root shape
	if err := root.add(object); err != nil {
		return nil, err
	}
	t, err := root.typ()
	if err != nil {
		return nil, err
	}
	if in.types == nil || in.remembered > maxRemembered {
		in.types, in.remembered = map[string]*udr.Type{}, 0
	}
	in.types[string(in.outline)] = t
	in.remembered += len(in.outline)
	return t, nil
}

// shape is what the values at one place of a line have in common. There are
// several when the place is within a list.
type shape struct {
	kind   kind
	values int       // how many were not null
	number *udr.Type // of numbers
	item   *shape    // of lists
	keys   []string  // of objects, as first seen
	fields map[string]*shape
}

func (s *shape) add(value tree) error {
	n := value[0]
	if n.kind == kindNull {
		return nil
	}
	if s.values > 0 && s.kind != n.kind {
		return fmt.Errorf("a list holds both %s and %s, which no type can", s.kind, n.kind)
	}
	s.kind = n.kind
	s.values++
	switch n.kind {
	case kindNumber:
		return s.addNumber(n.text)
	case kindList:
		return s.addItems(value)
	case kindObject:
		return s.addFields(value)
	}
	return nil
}

func (s *shape) addNumber(text string) error {
	switch t := scalar.LiteralType(text); {
	case t == nil:
		return fmt.Errorf("%s has more digits than a decimal or a float holds", format.Quote(text))
	case s.number == nil || s.number == t:
		s.number = t
	case s.number == udr.FloatType || t == udr.FloatType:
		return errors.New("a list holds both exact numbers and one that only a float holds; declare a type")
	default:
		s.number = udr.DecimalType
	}
	return nil
}

func (s *shape) addItems(list tree) error {
	if s.item == nil {
		s.item = new(shape)
	}
	for member := range list.members() {
		if err := s.item.add(member); err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) addFields(object tree) error {
	if s.fields == nil {
		s.fields = map[string]*shape{}
	}
	for member := range object.members() {
		key := member[0].key
		if key == "" {
			return errors.New("a key is empty, and a field needs a name; declare a type with a map")
		}
		if s.fields[key] == nil {
			s.keys, s.fields[key] = append(s.keys, key), new(shape)
		}
		if err := s.fields[key].add(member); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	if s.values*len(s.keys) > maxListFields {
		return errors.New("the objects of a list have too many different keys; declare a type with a map")
	}
	return nil
}

func (s *shape) typ() (*udr.Type, error) {
	switch s.kind {
	case kindBool:
		return udr.BoolType, nil
	case kindNumber:
		return s.number, nil
	case kindList:
		item, err := s.item.typ()
		return udr.ListType(item), err
	case kindObject:
		fields := make([]udr.Field, len(s.keys))
		for i, key := range s.keys {
			t, err := s.fields[key].typ()
			if err != nil {
				return nil, err
			}
			fields[i] = udr.Field{Name: key, Type: t, Optional: s.fields[key].values < s.values}
		}
		return udr.RecordType(inferredName, fields...)
	}
	return udr.StringType, nil
}
