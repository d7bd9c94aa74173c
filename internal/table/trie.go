package table

import "math/bits"

// trie finds the rows with the longest prefix of a number. Its nodes are small,
// and siblings lie side by side, so that a lookup touches little memory.
type trie struct {
	nodes  []node
	groups []group // at the first row of each
}

// group is the rows that share a root and a prefix.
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

// plant returns a new root for entries[from:], which are in the order of their prefixes.
func (x *trie) plant(entries []*entry, from int, prefixOf func(*entry) string) uint32 {
	root := uint32(len(x.nodes))
	x.nodes = append(x.nodes, node{group: none})
	x.build(root, entries, from, 0, prefixOf)
	return root
}

// build completes a node, which has its parent's group so far, for entries[from:].
// Their prefixes share depth signs.
func (x *trie) build(at uint32, entries []*entry, from, depth int, prefixOf func(*entry) string) {
	longer := runEnd(entries, from, func(e *entry) bool { return len(prefixOf(e)) == depth })
	n := node{firstChild: uint32(len(x.nodes)), group: x.nodes[at].group}
	if longer > from {
		x.groups[from] = group{end: int32(longer), shorter: n.group}
		n.group = int32(from)
	}
	for _, e := range entries[longer:] {
		n.signs |= signBit(prefixOf(e)[depth])
	}
	x.nodes[at] = n
	for range bits.OnesCount32(n.signs) {
		x.nodes = append(x.nodes, node{group: n.group})
	}
	for child := n.firstChild; longer < len(entries); child++ {
		sign := prefixOf(entries[longer])[depth]
		to := runEnd(entries, longer, func(e *entry) bool { return prefixOf(e)[depth] == sign })
		x.build(child, entries[:to], longer, depth+1, prefixOf)
		longer = to
	}
}

// longest returns the first row with the longest prefix of a number, or none.
func (x *trie) longest(root uint32, number string) int32 {
	n := &x.nodes[root]
	for i := range len(number) {
		if !n.leadsOn(number[i]) {
			break
		}
		n = &x.nodes[n.child(number[i])]
	}
	return n.group
}

func runEnd(entries []*entry, from int, belongs func(*entry) bool) int {
	for from < len(entries) && belongs(entries[from]) {
		from++
	}
	return from
}
