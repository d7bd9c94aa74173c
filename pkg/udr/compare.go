package udr

import "slices"

// Equal reports whether v and w have the same kind and meaning, at any depth.
// The decimals 1.5 and 1.50 are equal.
func (v Value) Equal(w Value) bool {
	if v.Kind() != w.Kind() {
		return false
	}
	switch v.Kind() {
	case KindString, KindBytes:
		return v.Text() == w.Text()
	case KindFloat:
		return v.Float() == w.Float()
	case KindDecimal:
		return v.Decimal().Equal(w.Decimal())
	case KindRecord:
		a, b := v.Record(), w.Record()
		return a.typ == b.typ && slices.EqualFunc(a.values, b.values, Value.Equal)
	case KindList:
		return slices.EqualFunc(v.List(), w.List(), Value.Equal)
	case KindMap:
		return v.Map().equal(w.Map())
	}
	return v.lo == w.lo && v.hi == w.hi && v.tag == w.tag
}

func (m *Map) equal(other *Map) bool {
	for key, item := range m.All() {
		if !item.Equal(other.Get(key)) {
			return false
		}
	}
	return m.Len() == other.Len()
}
