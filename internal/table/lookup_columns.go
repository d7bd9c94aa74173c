package table

import (
	"runtime"
	"strings"
	"time"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// LookupColumns is LookupFrom for some rows of a block. args holds the keys and then, as far as the table has a
// use for them, the numbers, the callers and the times. A row that it returns is absent if there is none.
func (t *Table) LookupColumns(pool *column.Pool, args []*column.Vector, rows column.Rows) *column.Vector {
	size := args[0].Len()
	s := searches{table: t, numbers: pool.Texts(size), nodes: pool.Scratch(size), rows: pool.Scratch(len(rows))[:0]}
	s.start(args, rows)
	t.index.descend(s.nodes, s.numbers, append(pool.Scratch(len(rows))[:0], s.rows...))
	s.choose(args)

	records := t.index.rows.unpackColumns(pool, t.row, size, s.nodes, s.rows)
	for _, row := range rows {
		if s.nodes[row] == none {
			records.SetAbsent(row)
		}
	}
	for _, row := range s.short {
		if s.nodes[row] != none && !t.isService(records.Value(row).Record()) {
			records.SetAbsent(row)
		}
	}
	return records
}

// searches is the lookups of a block.
type searches struct {
	table *Table
	// numbers and nodes are by row. A node is first one of the trie, and in the end a row of the table, or none.
	numbers []string
	nodes   []int32
	// rows holds those that may yet find one, and short those whose number can only be a service's.
	rows, short column.Rows
}

func (s *searches) start(args []*column.Vector, rows column.Rows) {
	t, width := s.table, len(s.table.keys)
	keys := make([]udr.Value, width, max(width, 4)) // on the stack, for so few
	for _, row := range rows {
		for i := range keys {
			keys[i] = args[i].Value(row)
		}
		root, found := t.index.root(keys, width > 0)
		if !found {
			s.nodes[row] = none
			continue
		}
		s.nodes[row] = int32(root)
		s.rows = append(s.rows, row)
		if !t.HasPrefix() {
			continue
		}
		number, isShort := t.index.digitsOf(args[width].Texts[row])
		s.numbers[row] = strings.TrimPrefix(number, "+")
		if isShort {
			s.short = append(s.short, row)
		}
	}
}

func (s *searches) choose(args []*column.Vector) {
	t, found := s.table, s.rows[:0]
	choosesMore := t.HasOrigin() || t.HasValidity()
	for _, row := range s.rows {
		chosen := t.index.nodes[s.nodes[row]].group
		if choosesMore {
			chosen = s.chooseWithin(chosen, args, row)
		}
		s.nodes[row] = chosen
		if chosen != none {
			found = append(found, row)
		}
	}
	s.rows = found
}

func (s *searches) chooseWithin(group int32, args []*column.Vector, row int32) int32 {
	t := s.table
	var caller string
	if t.HasOrigin() {
		caller = args[len(t.keys)+1].Texts[row]
	}
	var at time.Time
	if t.HasValidity() {
		at = args[len(args)-1].Time(row)
	}
	return t.chooseWithin(group, caller, at)
}

// descend is longest for many numbers, and uses rows up. It takes all
// through each level before the next, so that their waits for memory overlap.
func (x *trie) descend(nodes []int32, numbers []string, rows column.Rows) {
	for depth := 0; len(rows) > 0; depth++ {
		var touched uint32
		for _, row := range rows { // a loop this short has many loads under way at once
			touched += x.nodes[nodes[row]].signs
		}
		runtime.KeepAlive(touched)
		going := 0
		for _, row := range rows {
			if depth >= len(numbers[row]) {
				continue
			}
			at, sign := nodes[row], numbers[row][depth]
			n := &x.nodes[at]
			leadsOn := int32(column.Bit(n.leadsOn(sign)))
			nodes[row] = at + leadsOn*(int32(n.child(sign))-at)
			rows[going] = row
			going += int(leadsOn)
		}
		rows = rows[:going]
	}
}

const cacheLine = 64

// unpackColumns returns, for some rows of a block, the rows of the table that they have chosen.
func (r *rows) unpackColumns(pool *column.Pool, t *udr.Type, size int, chosen []int32, rows column.Rows) *column.Vector {
	places := pool.Vector(udr.IntType, size).Ints
	for _, row := range rows {
		places[row] = int64(r.starts[chosen[row]])
	}
	var touched byte
	for _, row := range rows { // a branch on what is loaded would hold up the next load
		touched += r.packed[places[row]] + r.packed[min(int(places[row])+cacheLine/2, len(r.packed)-1)]
	}
	runtime.KeepAlive(touched)
	records := pool.Records(t, size, nil)
	for i, field := range t.Fields() {
		values := pool.Vector(field.Type, size)
		for _, row := range rows {
			in := unpacker{r.packed, int(places[row])}
			in.valueInto(values, row)
			places[row] = int64(in.at)
		}
		records.SetField(i, values)
	}
	return records
}

// valueInto spares the commonest kinds the making of a value.
func (in *unpacker) valueInto(values *column.Vector, row int32) {
	start := in.at
	switch udr.Kind(in.number()) {
	case udr.KindString:
		values.Texts[row] = in.text()
		return
	case udr.KindInt:
		values.Ints[row] = int64(in.number())
		return
	case udr.KindDecimal:
		sign := in.number()
		high := in.number()
		values.Ints[row] = int64(in.number())
		values.Fine[row] = int32(in.number())
		if sign == 0 && high == 0 && values.Ints[row] >= 0 {
			return
		}
	}
	in.at = start
	values.Set(row, in.value())
}
