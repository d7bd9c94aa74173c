package avro

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	library "github.com/hamba/avro/v2"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/pkg/udr"
)

// valueReader reads a value as its writer encoded it, and returns it as the format's schema has it.
type valueReader func(*avro.Cursor) (udr.Value, error)

type filler func(*avro.Cursor, *udr.Record) error

// newFiller matches the fields of two records by name.
func (c *codec) newFiller(writer, own *avro.Schema) (filler, error) {
	isWriter := func(name string) bool { return exact.ShortName(name) == exact.ShortName(writer.Name) }
	if writer.Type != library.Record || !isWriter(own.Name) && !slices.ContainsFunc(own.Aliases, isWriter) {
		return nil, mismatch(writer, own)
	}
	type step struct {
		to   int
		read valueReader
	}
	steps := make([]step, len(writer.Fields)) // one with no reader is skipped
	var defaults []step
	for i, field := range own.Fields {
		var err error
		s := step{to: i}
		if from := findField(writer, field); from < 0 {
			s.read, err = defaultReader(field)
			defaults = append(defaults, s)
		} else if steps[from].read != nil {
			err = fmt.Errorf("another field reads %s too", writer.Fields[from].Name)
		} else {
			s.read, err = c.newReader(writer.Fields[from].Schema, field.Schema, isOptional(field.Schema))
			steps[from] = s
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
	}
	steps = append(steps, defaults...)
	return func(cursor *avro.Cursor, record *udr.Record) error {
		for i, s := range steps {
			if s.read == nil {
				cursor.Skip(writer.Fields[i].Schema)
				if cursor.Err != nil {
					return fmt.Errorf("%s: %w", writer.Fields[i].Name, cursor.Err)
				}
				continue
			}
			value, err := s.read(cursor)
			if err = cmp.Or(cursor.Err, err); err != nil {
				return fmt.Errorf("%s: %w", own.Fields[s.to].Name, err)
			}
			record.Put(s.to, value)
		}
		return nil
	}, nil
}

func findField(writer *avro.Schema, own avro.Field) int {
	for _, name := range append([]string{own.Name}, own.Aliases...) {
		if i := slices.IndexFunc(writer.Fields, func(field avro.Field) bool { return field.Name == name }); i >= 0 {
			return i
		}
	}
	return -1
}

func mismatch(writer, own *avro.Schema) error {
	return fmt.Errorf("expected %s, but it was written as %s", describe(own), describe(writer))
}

func describe(s *avro.Schema) string { return cmp.Or(s.Logical, s.Name, string(s.Type)) }

var errNull = errors.New("it is null, and only a field whose union has null may be")

func (c *codec) newReader(writer, own *avro.Schema, optional bool) (valueReader, error) {
	own = valueOf(own)
	switch {
	case writer.Type == library.Union:
		return c.unionReader(writer, own, optional)
	case isNull(writer) && optional:
		return func(*avro.Cursor) (udr.Value, error) { return udr.Value{}, nil }, nil
	case isNull(writer):
		return nil, errNull
	case own.Type == library.Record:
		fill, err := c.newFiller(writer, own)
		return func(cursor *avro.Cursor) (udr.Value, error) {
			record := udr.New(c.types[own.Name])
			return udr.RecordValue(record), fill(cursor, record)
		}, err
	case own.Type == library.Array && writer.Type == library.Array:
		item, err := c.newReader(writer.Item, own.Item, false)
		return item.list, err
	case own.Type == library.Map && writer.Type == library.Map:
		item, err := c.newReader(writer.Item, own.Item, false)
		return item.mapping, err
	}
	return scalarReader(writer, own)
}

// unionReader refuses a branch that does not fit only in the records that take it.
func (c *codec) unionReader(writer, own *avro.Schema, optional bool) (valueReader, error) {
	readers := make([]valueReader, len(writer.Branches))
	refusals := make([]error, len(writer.Branches))
	for i, branch := range writer.Branches {
		readers[i], refusals[i] = c.newReader(branch, own, optional)
	}
	return func(cursor *avro.Cursor) (udr.Value, error) {
		i, valid := cursor.Index(len(readers))
		if !valid {
			return udr.Value{}, cursor.Err
		}
		if refusals[i] != nil {
			return udr.Value{}, refusals[i]
		}
		return readers[i](cursor)
	}, nil
}

func (read valueReader) list(cursor *avro.Cursor) (udr.Value, error) {
	var items []udr.Value
	for range cursor.Items {
		item, err := read(cursor)
		if err != nil {
			return udr.Value{}, fmt.Errorf("item %d: %w", len(items), err)
		}
		items = append(items, item)
	}
	return udr.ListValue(items), nil
}

func (read valueReader) mapping(cursor *avro.Cursor) (udr.Value, error) {
	items := new(udr.Map)
	for range cursor.Items {
		key := udr.StringValue(cursor.Bytes())
		item, err := read(cursor)
		if err == nil && !items.Get(key).IsAbsent() {
			err = errors.New("it comes twice")
		}
		if err != nil {
			return udr.Value{}, fmt.Errorf("key %s: %w", format.Quote(key.Text()), err)
		}
		items.Set(key, item)
	}
	return udr.MapValue(items), nil
}
