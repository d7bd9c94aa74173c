package table

import (
	"encoding/binary"
	"math/bits"
	"sort"
	"strings"
	"time"

	"github.com/weir/weir/internal/table/phone"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// index has a trie of prefixes for each combination of keys. Its nodes are small,
// and siblings lie side by side, so that a lookup touches little memory.
type index struct {
	roots   map[string]uint32
	nodes   []node
	rows    rows     // ordered by key, prefix and start
	periods []period // of each row
	groups  []group  // at the first row of each
	// international means that the prefixes start with country codes.
	international bool
}

// group is the rows that share keys and a prefix.
type group struct {
	end int32
	// shorter is the group to try if none of these rows is in force.
	shorter int32
}

type node struct {
	firstChild uint32
	// group is the first row with this node's prefix, or else with the longest
	// prefix of it that has any rows.
	group int32
	// signs has a bit for each sign that leads to a child.
	signs uint32
}

// signBit gives the signs of a prefix, from # to 9, bits in the order in which they
// sort. For bytes outside that range it is 0, or a bit that no node has.
func signBit(sign byte) uint32 { return 1 << (sign - '#') }

func (n *node) leadsOn(sign byte) bool { return n.signs&signBit(sign) != 0 }

func (n *node) child(sign byte) uint32 {
	return n.firstChild + uint32(bits.OnesCount32(n.signs&(signBit(sign)-1)))
}

// newIndex takes entries in the order of compareEntries.
func newIndex(entries []*entry) index {
	x := index{
		roots:         map[string]uint32{},
		rows:          packRows(entries),
		periods:       make([]period, len(entries)),
		groups:        make([]group, len(entries)),
		international: isInternational(entries),
	}
	for i, e := range entries {
		x.periods[i] = e.period
	}
	for from := 0; from < len(entries); {
		key := entries[from].key
		to := runEnd(entries, from, func(e *entry) bool { return e.key == key })
		x.roots[key] = uint32(len(x.nodes))
		x.nodes = append(x.nodes, node{group: none})
		x.build(x.roots[key], entries[:to], from, 0)
		from = to
	}
	return x
}

// build completes a node, which has its parent's group so far, for entries[from:].
// Their prefixes share depth signs.
func (x *index) build(at uint32, entries []*entry, from, depth int) {
	longer := runEnd(entries, from, func(e *entry) bool { return len(e.prefix) == depth })
	n := node{firstChild: uint32(len(x.nodes)), group: x.nodes[at].group}
	if longer > from {
		x.groups[from], n.group = group{end: int32(longer), shorter: n.group}, int32(from)
	}
	for _, e := range entries[longer:] {
		n.signs |= signBit(e.prefix[depth])
	}
	x.nodes[at] = n
	for range bits.OnesCount32(n.signs) {
		x.nodes = append(x.nodes, node{group: n.group})
	}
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
func (t *Table) Lookup(records agent.Allocator, keys []udr.Value, number string, at time.Time) *udr.Record {
	// In an international deck, an extension must not pass for a country, but 999 may have a row.
	onlyServices := false
	if t.index.international && !t.settings.AsDialled {
		if digits, is := phone.International(number); is {
			number = digits
		} else {
			onlyServices = true
		}
	}
	row := t.find(keys, number, at)
	if row == none {
		return nil
	}
	r := records.New(t.row)
	t.index.rows.unpack(row, r)
	if onlyServices && phone.KindOf(r.At(t.prefix).Text()) != phone.Service {
		return nil
	}
	r.Seal()
	return r
}

func (t *Table) find(keys []udr.Value, number string, at time.Time) (row int32) {
	x := &t.index
	root, found := x.root(keys[:min(len(keys), len(t.keys))], len(t.keys) > 0)
	if !found {
		return none
	}
	number = strings.TrimPrefix(number, "+")
	n := &x.nodes[root]
	for i := range len(number) {
		if !n.leadsOn(number[i]) {
			break
		}
		n = &x.nodes[n.child(number[i])]
	}
	if !t.HasValidity() {
		return n.group
	}
	for first := n.group; first != none; first = x.groups[first].shorter {
		if row := x.inForce(first, at.UnixMicro()); row != none {
			return row
		}
	}
	return none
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

// inForce returns the row of a group that is in force at a moment, or none.
func (x *index) inForce(first int32, moment int64) int32 {
	periods := x.periods[first:x.groups[first].end]
	i := sort.Search(len(periods), func(i int) bool { return periods[i].to > moment })
	if i == len(periods) || periods[i].from > moment {
		return none
	}
	return first + int32(i)
}

// appendKey formats a value such that no two lists of values are written alike.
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
