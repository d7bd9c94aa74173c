package parquet

import (
	"fmt"
	"slices"

	library "github.com/parquet-go/parquet-go"

	"github.com/weir/weir/pkg/udr"
)

// A decimal has as many digits as most readers take.
const (
	decimalDigits = 38
	decimalSize   = 16
)

// column is a type in its place in the schema. Its leaves are those from first, and before end.
type column struct {
	typ        *udr.Type
	first, end int
	// parts are the fields of a record, the item of a list, or the key and the item of a map.
	parts []*column
}

// newColumn numbers the leaves from *leaves on.
func newColumn(t *udr.Type, leaves *int) (*column, library.Node, error) {
	c := &column{typ: t, first: *leaves}
	var nodes []library.Node
	for _, partType := range partsOf(t) {
		part, node, err := newColumn(partType, leaves)
		if err != nil {
			return nil, nil, err
		}
		c.parts, nodes = append(c.parts, part), append(nodes, node)
	}
	var node library.Node
	switch t.Kind() {
	case udr.KindRecord:
		if len(nodes) == 0 {
			return nil, nil, fmt.Errorf("parquet needs records with at least one field, and %s has none", t)
		}
		node = newGroup(t, nodes)
	case udr.KindList, udr.KindTable:
		node = library.List(nodes[0])
	case udr.KindMap:
		node = library.Map(nodes[0], nodes[1])
	default:
		node = leafOf(t)
		*leaves++
	}
	c.end = *leaves
	return c, node, nil
}

func partsOf(t *udr.Type) []*udr.Type {
	parts := []*udr.Type{t.Key(), t.Elem()}
	for _, field := range t.Fields() {
		parts = append(parts, field.Type)
	}
	return slices.DeleteFunc(parts, func(part *udr.Type) bool { return part == nil })
}

func leafOf(t *udr.Type) library.Node {
	switch t.Kind() {
	case udr.KindBool:
		return library.Leaf(library.BooleanType)
	case udr.KindInt, udr.KindDuration:
		return library.Int(64)
	case udr.KindFloat:
		return library.Leaf(library.DoubleType)
	case udr.KindDecimal:
		return library.Decimal(scaleOf(t), decimalDigits, library.FixedLenByteArrayType(decimalSize))
	case udr.KindTime:
		return library.Timestamp(library.Microsecond)
	case udr.KindBytes:
		return library.Leaf(library.ByteArrayType)
	}
	return library.String()
}

func scaleOf(t *udr.Type) int {
	if scale, fixed := t.Scale(); fixed {
		return scale
	}
	return udr.MaxScale
}

// group keeps its fields in the order of their type, where the library's sorts them by name.
type group struct {
	library.Group
	ordered []library.Field
}

func (g group) Fields() []library.Field { return g.ordered }

func newGroup(t *udr.Type, nodes []library.Node) library.Node {
	for i, field := range t.Fields() {
		if field.Optional {
			nodes[i] = library.Optional(nodes[i])
		}
	}
	return OrderedGroup(t.FieldNames(), nodes)
}

// OrderedGroup returns a group whose fields stay in this order.
func OrderedGroup(names []string, nodes []library.Node) library.Node {
	g := group{Group: library.Group{}, ordered: make([]library.Field, len(nodes))}
	for i, name := range names {
		g.Group[name] = nodes[i]
	}
	for _, field := range g.Group.Fields() {
		g.ordered[slices.Index(names, field.Name())] = field
	}
	return g
}
