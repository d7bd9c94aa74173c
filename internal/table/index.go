package table

import (
	"encoding/binary"
	"math/bits"
	"sort"
	"strings"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// index has a trie of prefixes for each combination of keys. Its nodes are small,
// and siblings lie side by side, so that a lookup touches little memory.
type index struct {
	roots   map[string]uint32
	nodes   []node
	rows    []*udr.Record // ordered by key, prefix and start
	periods []period      // of each row
}

type node struct {
	firstChild uint32
	// The rows with exactly this node's prefix.
	firstRow, endRow uint32
	// signs has a bit for each sign that leads to a child.
	signs uint32
}

// signBit gives the signs of a prefix, from # to 9, bits in the order in which they
// sort. For bytes outside that range it is 0, or a bit that no node has.
func signBit(sign byte) uint32 { return 1 << (sign - '#') }

// newIndex takes entries in the order of compareEntries.
func newIndex(entries []*entry) index {
	x := index{roots: map[string]uint32{}, rows: make([]*udr.Record, len(entries)), periods: make([]period, len(entries))}
	for i, e := range entries {
		x.rows[i], x.periods[i] = e.row, e.period
	}
	for from := 0; from < len(entries); {
		key := entries[from].key
		to := runEnd(entries, from, func(e *entry) bool { return e.key == key })
		x.roots[key] = uint32(len(x.nodes))
		x.nodes = append(x.nodes, node{})
		x.build(x.roots[key], entries[:to], from, 0)
		from = to
	}
	return x
}

// build makes the node at for entries[from:], whose prefixes share depth signs.
func (x *index) build(at uint32, entries []*entry, from, depth int) {
	longer := runEnd(entries, from, func(e *entry) bool { return len(e.prefix) == depth })
	n := node{firstChild: uint32(len(x.nodes)), firstRow: uint32(from), endRow: uint32(longer)}
	for _, e := range entries[longer:] {
		n.signs |= signBit(e.prefix[depth])
	}
	x.nodes[at] = n
	x.nodes = append(x.nodes, make([]node, bits.OnesCount32(n.signs))...)
	for child := n.firstChild; longer < len(entries); child++ {
		sign := entries[longer].prefix[depth]
		to := runEnd(entries, longer, func(e *entry) bool { return e.prefix[depth] == sign })
		x.build(child, entries[:to], longer, depth+1)
		longer = to
	}
}

func runEnd(entries []*entry, from int, belongs func(*entry) bool) int {
	for from < len(entries) && belongs(entries[from]) {
		from++
	}
	return from
}

// Lookup implements [agent.Table]. A + before the number is ignored.
func (t *Table) Lookup(keys []udr.Value, number string, at time.Time) *udr.Record {
	x := &t.index
	root, found := x.root(keys[:min(len(keys), len(t.keys))], len(t.keys) > 0)
	if !found {
		return nil
	}
	number = strings.TrimPrefix(number, "+")
	dated, moment, best := t.HasValidity(), at.UnixMicro(), none
	for n, depth := &x.nodes[root], 0; ; depth++ {
		if dated {
			if row := x.inForce(n, moment); row != none {
				best = row
			}
		} else if n.firstRow < n.endRow {
			best = int(n.firstRow)
		}
		if depth == len(number) || n.signs&signBit(number[depth]) == 0 {
			break
		}
		n = &x.nodes[n.firstChild+uint32(bits.OnesCount32(n.signs&(signBit(number[depth])-1)))]
	}
	if best == none {
		return nil
	}
	return x.rows[best]
}

func (x *index) root(keys []udr.Value, keyed bool) (uint32, bool) {
	if !keyed {
		return 0, len(x.nodes) > 0
	}
	key := make([]byte, 0, 256) // on the stack
	for _, value := range keys {
		key = appendKey(key, value)
	}
	root, found := x.roots[string(key)]
	return root, found
}

// inForce returns the node's row that is in force at a moment, or none.
func (x *index) inForce(n *node, moment int64) int {
	periods := x.periods[n.firstRow:n.endRow]
	i := sort.Search(len(periods), func(i int) bool { return periods[i].to > moment })
	if i == len(periods) || periods[i].from > moment {
		return none
	}
	return int(n.firstRow) + i
}

// appendKey spells a value such that no two lists of values are spelled alike.
func appendKey(key []byte, value udr.Value) []byte {
	key = append(key, byte(value.Kind()))
	switch value.Kind() {
	case udr.KindInt:
		return binary.AppendVarint(key, value.Int())
	case udr.KindBool:
		if value.Bool() {
			return append(key, 1)
		}
		return append(key, 0)
	case udr.KindIP:
		addr := value.IP().As16()
		return append(key, addr[:]...)
	}
	return append(binary.AppendUvarint(key, uint64(len(value.Text()))), value.Text()...)
}
