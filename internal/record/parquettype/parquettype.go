// Package parquettype describes the columns of a Parquet file whose rows have been turned into text.
package parquettype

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

// Of returns the columns of a Parquet file, once any of its content has been read. For other content it returns nil.
func Of(content any) *Column {
	if rows, hasColumns := content.(interface{ Columns() *Column }); hasColumns {
		return rows.Columns()
	}
	return nil
}
