package table

import (
	"runtime"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

const (
	// cachedRows is about as many as stay in a core's own cache.
	cachedRows = 2000
	// abreast is how many lookups are prefetched at a time.
	abreast   = 64
	cacheLine = 64
)

// walk is a lookup on its way down a trie.
type walk struct {
	node uint32
	rest string
}

// OutgrowsCache reports whether [Table.Prefetch] is worth its time.
func (t *Table) OutgrowsCache() bool {
	return len(t.index.rows.starts) > cachedRows
}

// Prefetch brings into the cache what lookups of the numbers will read. keys holds theirs, one
// after another. A lookup waits for memory half a dozen times in a row. This takes many through
// each step before the next, so that their waits overlap.
func (t *Table) Prefetch(keys []udr.Value, numbers []string) {
	walks, width := make([]walk, 0, abreast), len(t.keys)
	for i, number := range numbers {
		if root, found := t.index.root(keys[i*width:][:width], width > 0); found {
			walks = append(walks, walk{root, strings.TrimPrefix(number, "+")})
		}
		if len(walks) == abreast || i == len(numbers)-1 {
			t.touchRows(t.index.descend(walks, make([]int32, 0, abreast)))
			walks = walks[:0]
		}
	}
}

// descend adds the groups at which walks end.
func (x *index) descend(walks []walk, groups []int32) []int32 {
	var touched uint32
	for len(walks) > 0 {
		for _, w := range walks { // a branch on what is loaded would hold up the next load
			touched += x.nodes[w.node].signs
		}
		going := walks[:0]
		for _, w := range walks {
			n := &x.nodes[w.node]
			if w.rest != "" && n.leadsOn(w.rest[0]) {
				going = append(going, walk{n.child(w.rest[0]), w.rest[1:]})
			} else if n.group != none {
				groups = append(groups, n.group)
			}
		}
		walks = going
	}
	runtime.KeepAlive(touched)
	return groups
}

// touchRows reads the latest row of each group, as the likeliest to be in force.
func (t *Table) touchRows(groups []int32) {
	x, touched := &t.index, int64(0)
	for _, row := range groups {
		if t.HasValidity() {
			touched, row = touched+x.periods[row].to, x.groups[row].end-1
		}
		start := x.rows.starts[row]
		touched += int64(x.rows.packed[start] + x.rows.packed[min(start+cacheLine, len(x.rows.packed))-1])
	}
	runtime.KeepAlive(touched)
}
