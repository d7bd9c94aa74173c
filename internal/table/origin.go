package table

import (
	"strings"

	"github.com/weir/weir/internal/table/phone"
)

// origins has a trie of the callers' prefixes for each destination.
type origins struct {
	trie
	roots []uint32 // at the first row of each destination
}

func newOrigins(entries []*entry, destinations []group) origins {
	o := origins{trie{groups: make([]group, len(entries))}, make([]uint32, len(entries))}
	for from := 0; from < len(entries); from = int(destinations[from].end) {
		o.roots[from] = o.plant(entries[:destinations[from].end], from, func(e *entry) string { return e.origin })
	}
	return o
}

// callerDigits returns none for an extension or a withheld number, which only a row for any origin fits.
func (x *index) callerDigits(caller string) string {
	if !x.international {
		return strings.TrimPrefix(caller, "+")
	}
	digits, _ := phone.International(caller)
	return digits
}

// findOrigin ends at the longest destination that has any row in force, even if none is
// for this caller. A shorter one would charge a mobile as a fixed line.
func (x *index) findOrigin(destination int32, caller string, moment int64) int32 {
	for ; destination != none; destination = x.groups[destination].shorter {
		first := x.origins.longest(x.origins.roots[destination], caller)
		row := x.longestInForce(x.origins.groups, first, moment)
		if row != none || x.anyInForce(destination, moment) {
			return row
		}
	}
	return none
}

func (x *index) anyInForce(destination int32, moment int64) bool {
	for first := destination; first < x.groups[destination].end; first = x.origins.groups[first].end {
		if x.inForce(first, x.origins.groups[first].end, moment) != none {
			return true
		}
	}
	return false
}
