package parquetrows

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/record/parquettype"
)

// describe returns nil in place of the zero value.
func (n *node) describe() *parquettype.Column {
	var c parquettype.Column
	switch {
	case n.leaf != nil:
		c.Kind = kindOf(n.Type())
	case n.bare:
		return n.parts[0].describe()
	case n.entry:
		c.Key = kindOf(n.parts[0].Type())
		c.Value = n.parts[1].describe()
	default:
		c.Fields = map[string]*parquettype.Column{}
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

func kindOf(t parquet.Type) parquettype.Kind {
	switch logicalOf(t).(type) {
	case *format.StringType, *format.EnumType, *format.JsonType, *format.UUIDType:
		return ""
	case *format.DecimalType:
		return parquettype.Decimal
	case *format.Float16Type:
		return parquettype.Half
	}
	switch t.Kind() {
	case parquet.Float:
		return parquettype.Float
	case parquet.Double:
		return parquettype.Double
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return parquettype.Binary
	}
	return ""
}
