package udr

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Map holds values by string or int keys. It is read in key order, so that the
// same input always gives the same output. The zero Map is empty and ready to
// use, and a nil Map can be read.
type Map struct {
	items map[mapKey]Value
}

type mapKey struct {
	text   string
	number int64
	isInt  bool
}

func keyOf(v Value) mapKey { return mapKey{v.Text(), v.Int(), v.Kind() == KindInt} }

func (k mapKey) value() Value {
	if k.isInt {
		return IntValue(k.number)
	}
	return StringValue(k.text)
}

// Len returns the number of keys.
func (m *Map) Len() int {
	if m == nil {
		return 0
	}
	return len(m.items)
}

// Get returns the value under key, which is absent if there is none.
func (m *Map) Get(key Value) Value {
	if m == nil {
		return Value{}
	}
	return m.items[keyOf(key)]
}

// Set stores item under key. An absent item removes the key.
func (m *Map) Set(key, item Value) {
	if item.IsAbsent() {
		delete(m.items, keyOf(key))
		return
	}
	if m.items == nil {
		m.items = map[mapKey]Value{}
	}
	m.items[keyOf(key)] = item
}

// All yields the keys that the map had when the loop began, and still has,
// with their values.
func (m *Map) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		if m == nil {
			return
		}
		keys := slices.SortedFunc(maps.Keys(m.items), func(a, b mapKey) int {
			return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
		})
		for _, key := range keys {
			if item, found := m.items[key]; found && !yield(key.value(), item) {
				return
			}
		}
	}
}
