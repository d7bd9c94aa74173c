package usage

import (
	"encoding/binary"
	"io"
	"math"
	"slices"

	library "github.com/parquet-go/parquet-go"

	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/format/parquet"
	"github.com/weir/weir/pkg/udr"
)

const (
	// groupRows is that of a row group, which a search holds in memory.
	groupRows = 128 << 10
	// sampleRows is how many decide whether a column gets a dictionary.
	sampleRows = 32 << 10
	// bloomBits lets about one search in 800 read a row group in vain.
	bloomBits   = 16
	decimalSize = 16
)

// leafOf returns the position in a file of a part's column. A file has the record's own fields first.
func leafOf(column, columns int) int { return (column - firstField + columns) % columns }

// writeParquet writes the vectors of all the columns of a part.
func writeParquet(to io.Writer, name string, vectors []*vector) error {
	names, nodes := make([]string, len(vectors)), make([]library.Node, len(vectors))
	var filters []library.BloomFilterColumn
	vectors = slices.Clone(vectors)
	for i, v := range vectors {
		if i >= firstField && hasFilter(v.Column) {
			filters = append(filters, library.SplitBlockFilter(bloomBits, v.Name))
		}
		if v.hasLong() {
			v = v.asText()
			vectors[i] = v
		}
		leaf := leafOf(i, len(vectors))
		names[leaf], nodes[leaf] = v.Name, nodeOf(v)
	}
	schema := library.NewSchema(name, parquet.OrderedGroup(names, nodes))
	w := library.NewWriter(to, schema, library.Compression(&library.Zstd), library.BloomFilters(filters...))
	values, digits := make([]library.Value, 0, 1024), make([]byte, 1024*decimalSize)
	for first, rows := 0, vectors[0].rows(); first < rows; first += groupRows {
		for i, v := range vectors {
			leaf := leafOf(i, len(vectors))
			for row, end := first, min(first+groupRows, rows); row < end; values = values[:0] {
				for ; row < end && len(values) < cap(values); row++ {
					values = append(values, v.levelled(row, leaf, digits[len(values)*decimalSize:]))
				}
				if _, err := w.ColumnWriters()[leaf].WriteRowValues(values); err != nil {
					return err
				}
			}
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	return w.Close()
}

// asText returns decimals as text, for when Parquet's cannot hold one of them.
func (v *vector) asText() *vector {
	texts := &vector{Column: usage.Column{Name: v.Name, Kind: udr.KindString, Optional: v.Optional}, absent: v.absent}
	for row := range v.numbers {
		texts.codes = append(texts.codes, texts.addText([]byte(v.decimalAt(row).String())))
	}
	return texts
}

// hasFilter is true of the columns that may hold an identifier.
func hasFilter(c usage.Column) bool { return c.IsText() || c.Kind == udr.KindInt && !c.IsAmount }

func nodeOf(v *vector) library.Node {
	node := library.String()
	switch v.Kind {
	case udr.KindBool:
		node = library.Leaf(library.BooleanType)
	case udr.KindInt, udr.KindDuration:
		node = library.Int(64)
	case udr.KindFloat:
		node = library.Leaf(library.DoubleType)
	case udr.KindDecimal:
		node = library.Decimal(v.Scale, 38, library.FixedLenByteArrayType(decimalSize))
	case udr.KindTime:
		node = library.Timestamp(library.Microsecond)
	}
	if v.Kind != udr.KindBool && v.Kind != udr.KindFloat && v.repeats() {
		node = library.Encoded(node, &library.RLEDictionary)
	} else {
		node = library.Encoded(node, &library.Plain)
	}
	if v.Optional {
		return library.Optional(node)
	}
	return node
}

// repeats reports whether the first rows have the same values often.
func (v *vector) repeats() bool {
	rows := min(v.rows(), sampleRows)
	texts, numbers := map[string]bool{}, map[int64]bool{}
	for row := 0; row < rows && len(texts)+len(numbers) <= rows*3/4; row++ {
		if len(v.codes) == 0 {
			numbers[v.numbers[row]] = true
		} else if !texts[string(v.textAt(row))] {
			texts[string(v.textAt(row))] = true
		}
	}
	return len(texts)+len(numbers) <= rows*3/4
}

// levelled returns a row's value for a file's column.
func (v *vector) levelled(row, leaf int, digits []byte) library.Value {
	switch {
	case v.isAbsent(row):
		return library.NullValue().Level(0, 0, leaf)
	case v.Optional:
		return v.valueAt(row, digits).Level(0, 1, leaf)
	}
	return v.valueAt(row, digits).Level(0, 0, leaf)
}

// valueAt puts a decimal into digits.
func (v *vector) valueAt(row int, digits []byte) library.Value {
	switch {
	case len(v.codes) > 0:
		return library.ByteArrayValue(v.textAt(row))
	case v.Kind == udr.KindBool:
		return library.BooleanValue(v.numbers[row] != 0)
	case v.Kind == udr.KindFloat:
		return library.DoubleValue(math.Float64frombits(uint64(v.numbers[row])))
	case v.Kind == udr.KindDecimal:
		binary.BigEndian.PutUint64(digits, uint64(v.highs[row]))
		binary.BigEndian.PutUint64(digits[8:], uint64(v.numbers[row]))
		return library.FixedLenByteArrayValue(digits[:decimalSize])
	}
	return library.Int64Value(v.numbers[row])
}
