package parquetrows

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const (
	maxDepth = 32
	// maxLineSize bounds a row that names one large entry of a dictionary many times.
	maxLineSize = 32 << 20
)

// node is a column, or a group of them. Its leaves are those from first, and before end.
type node struct {
	*parquet.Column
	first, end int
	parts      []*node
	// leaf is nil for a group.
	leaf appender
	// bare means that the group only wraps its one part, as those of a list do.
	bare bool
	// entry means that the group is a key and a value of a map.
	entry bool
}

func newNode(column *parquet.Column, leaves *int) (*node, error) {
	n := &node{Column: column, first: *leaves}
	if column.Depth() > maxDepth {
		return nil, fmt.Errorf("its columns are nested over %d deep", maxDepth)
	}
	for _, child := range column.Columns() {
		part, err := newNode(child, leaves)
		if err != nil {
			return nil, err
		}
		n.parts = append(n.parts, part)
	}
	switch {
	case column.Leaf():
		n.leaf = appenderOf(column.Type())
		*leaves++
	case len(n.parts) == 0:
		return nil, fmt.Errorf("the group %s has no columns", column.Name())
	case len(n.parts) == 1 && n.parts[0].Repeated():
		n.findWrapping(n.parts[0])
	}
	n.end = *leaves
	return n, nil
}

func (n *node) findWrapping(repeated *node) {
	switch logicalOf(n.Type()).(type) {
	case *format.ListType:
		n.bare = true
		// Under these names, early writers made the repeated group the item itself.
		isItem := repeated.Name() == "array" || strings.HasSuffix(repeated.Name(), "_tuple")
		repeated.bare = len(repeated.parts) == 1 && !isItem
	case *format.MapType:
		n.bare = true
		repeated.entry = len(repeated.parts) == 2 && repeated.parts[0].Leaf()
	}
}

// assembler puts the values of a row's columns together, by their levels.
type assembler struct {
	// leaves holds what is left of each column.
	leaves [][]parquet.Value
	text   []byte
}

// line returns text that lasts until the next call.
func (a *assembler) line(root *node, row parquet.Row) ([]byte, error) {
	for column, values := range row.Range {
		a.leaves[column] = values
	}
	a.text = a.text[:0]
	a.value(root)
	if len(a.text) > maxLineSize {
		return nil, fmt.Errorf("a row is over the limit of %d MiB", maxLineSize>>20)
	}
	for _, left := range a.leaves {
		if len(left) > 0 {
			return nil, errors.New("the columns of a row do not fit together")
		}
	}
	a.text = append(a.text, '\n')
	return a.text, nil
}

func (a *assembler) field(n *node) {
	switch {
	case n.Repeated() && n.entry:
		a.items(n, '{', '}')
	case n.Repeated():
		a.items(n, '[', ']')
	case a.skipAbsent(n):
		a.text = append(a.text, "null"...)
	default:
		a.value(n)
	}
}

// skipAbsent takes the placeholder that each leaf has for a null, or for an empty list.
func (a *assembler) skipAbsent(n *node) bool {
	if a.leaves[n.first][0].DefinitionLevel() >= n.MaxDefinitionLevel() {
		return false
	}
	for i := n.first; i < n.end; i++ {
		a.leaves[i] = a.leaves[i][1:]
	}
	return true
}

func (a *assembler) items(n *node, opening, closing byte) {
	a.text = append(a.text, opening)
	for more := !a.skipAbsent(n); more; {
		a.value(n)
		next := a.leaves[n.first]
		more = len(next) > 0 && next[0].RepetitionLevel() == n.MaxRepetitionLevel() && len(a.text) <= maxLineSize
		if more {
			a.text = append(a.text, ',')
		}
	}
	a.text = append(a.text, closing)
}

func (a *assembler) value(n *node) {
	switch {
	case n.leaf != nil:
		a.text = n.leaf(a.text, a.leaves[n.first][0])
		a.leaves[n.first] = a.leaves[n.first][1:]
	case n.bare:
		a.field(n.parts[0])
	case n.entry:
		a.key(n.parts[0])
		a.field(n.parts[1])
	default:
		separator := byte('{')
		for _, part := range n.parts {
			a.text = append(appendString(append(a.text, separator), part.Name()), ':')
			a.field(part)
			separator = ','
		}
		a.text = append(a.text, '}')
	}
}

func (a *assembler) key(n *node) {
	start := len(a.text)
	a.field(n)
	if a.text[start] != '"' {
		a.text = appendString(a.text[:start], string(a.text[start:]))
	}
	a.text = append(a.text, ':')
}
