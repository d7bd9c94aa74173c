package table

import (
	"encoding/binary"
	"sort"
	"strings"
	"time"

	"github.com/weir/weir/internal/table/phone"
	"github.com/weir/weir/internal/table/tier"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// index has a trie of prefixes for each combination of keys.
type index struct {
	roots map[string]uint32
	trie
	rows    rows     // in the order of compareEntries
	periods []period // of each row
	origins origins
	// international means that the prefixes start with country codes.
	international bool

	// ladders and weeks are at the first row of each set.
	ladders map[int32]tier.Ladder
	weeks   map[int32]week
	dates   calendarDates
}

// newIndex takes entries in the order of compareEntries.
func (t *Table) newIndex(entries []*entry) index {
	x := index{
		roots:         map[string]uint32{},
		trie:          trie{groups: make([]group, len(entries))},
		rows:          packRows(entries),
		periods:       make([]period, len(entries)),
		international: !t.settings.AsDialled && t.isInternational(entries),
	}
	for i, e := range entries {
		x.periods[i] = e.period
	}
	for from := 0; from < len(entries); {
		key := entries[from].key
		to := runEnd(entries, from, func(e *entry) bool { return e.key == key })
		x.roots[key] = x.plant(entries[:to], from, func(e *entry) string { return e.prefix })
		from = to
	}
	if t.HasOrigin() {
		x.origins = newOrigins(entries, x.groups)
	}
	t.indexGroups(&x, entries)
	return x
}

// Lookup implements [agent.Table].
func (t *Table) Lookup(records agent.Allocator, keys []udr.Value, number string, at time.Time) *udr.Record {
	return t.LookupFrom(records, keys, number, "", at)
}

// LookupFrom implements [agent.Table]. A + before either number is ignored.
func (t *Table) LookupFrom(records agent.Allocator, keys []udr.Value, number, caller string, at time.Time) *udr.Record {
	x := &t.index
	root, found := x.root(keys[:min(len(keys), len(t.keys))], len(t.keys) > 0)
	if !found {
		return nil
	}
	number, isShort := x.digitsOf(number)
	row := t.chooseWithin(x.longest(root, strings.TrimPrefix(number, "+")), caller, at)
	if row == none {
		return nil
	}
	r := records.New(t.row)
	x.rows.unpack(row, r)
	if isShort && !t.isService(r) {
		return nil
	}
	r.Seal()
	return r
}

// digitsOf returns what a number is looked up as. In an international deck, one that
// isShort, such as an extension, must not pass for a country, but 999 may have a row.
func (x *index) digitsOf(number string) (_ string, isShort bool) {
	if !x.international {
		return number, false
	}
	if digits, is := phone.International(number); is {
		return digits, false
	}
	return number, true
}

func (t *Table) isService(row *udr.Record) bool {
	return phone.KindOf(t.prefixOf(row)) == phone.Service
}

// chooseWithin returns the row for a caller and a time, given the group of the longest prefix.
func (t *Table) chooseWithin(group int32, caller string, at time.Time) int32 {
	x := &t.index
	switch {
	case t.HasOrigin():
		return x.findOrigin(group, x.callerDigits(caller), at.UnixMicro())
	case t.HasValidity():
		return x.longestInForce(x.groups, group, at.UnixMicro())
	}
	return group
}

func (t *Table) prefixOf(row *udr.Record) string {
	if t.areaCode == none {
		return row.At(t.prefix).Text()
	}
	return row.At(t.prefix).Text() + row.At(t.areaCode).Text()
}

// longestInForce returns the row in force of the group at first, or else of the next shorter that has one.
func (x *index) longestInForce(groups []group, first int32, moment int64) int32 {
	for ; first != none; first = groups[first].shorter {
		if row := x.inForce(first, groups[first].end, moment); row != none {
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
func (x *index) inForce(first, end int32, moment int64) int32 {
	periods := x.periods[first:end]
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
