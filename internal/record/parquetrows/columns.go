package parquetrows

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// Kind is what a column holds, where the text of its values does not show that. The names are stored.
type Kind string

// The kinds.
const (
	// Binary is a string of hex.
	Binary Kind = "binary"
	// Half is a float of 16 bits, as the hex of its two bytes, the low one first.
	Half Kind = "half"
	// Float and Double have the fewest digits that tell them from their neighbours.
	Float  Kind = "float"
	Double Kind = "double"
	// Decimal has only digits that count.
	Decimal Kind = "decimal"
)

// Column is what it takes, beside the text, to read a value exactly. That of a list is its item's.
// The zero value says that the text is enough.
type Column struct {
	Kind Kind `json:"kind,omitempty"`
	// Fields holds those of a group that are not the zero value.
	Fields map[string]*Column `json:"fields,omitempty"`
	// Key and Value are those of a map.
	Key   Kind    `json:"key,omitempty"`
	Value *Column `json:"value,omitempty"`
}

// describe returns nil in place of the zero value.
func (n *node) describe() *Column {
	var c Column
	switch {
	case n.leaf != nil:
		c.Kind = kindOf(n.Type())
	case n.bare:
		return n.parts[0].describe()
	case n.entry:
		c.Key = kindOf(n.parts[0].Type())
		c.Value = n.parts[1].describe()
	default:
		c.Fields = map[string]*Column{}
		for _, part := range n.parts {
			if field := part.describe(); field != nil {
				c.Fields[part.Name()] = field
			}
		}
	}
	if c.Kind == "" && c.Key == "" && c.Value == nil && len(c.Fields) == 0 {
		return nil
	}
	return &c
}

func kindOf(t parquet.Type) Kind {
	switch logicalOf(t).(type) {
	case *format.StringType, *format.EnumType, *format.JsonType, *format.UUIDType:
		return ""
	case *format.DecimalType:
		return Decimal
	case *format.Float16Type:
		return Half
	}
	switch t.Kind() {
	case parquet.Float:
		return Float
	case parquet.Double:
		return Double
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return Binary
	}
	return ""
}
