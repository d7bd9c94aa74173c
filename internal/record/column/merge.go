package column

import "github.com/weir/weir/pkg/udr"

// Merge returns a vector with the values of over in some rows, and those of base in the others.
func Merge(base, over *Vector, rows Rows) *Vector {
	if base == over || len(rows) == 0 {
		return base
	}
	p := base.pool
	merged := p.header(base.Type, base.size)
	merged.Absent = mergeRows(&p.bools, base.Absent, over.Absent, rows)
	if base.Kind == udr.KindRecord {
		for i := range merged.fields {
			merged.fields[i] = Merge(base.Field(i), over.Field(i), rows)
		}
		return merged
	}
	merged.Ints = mergeRows(&p.ints, base.Ints, over.Ints, rows)
	merged.Fine = mergeRows(&p.small, base.Fine, over.Fine, rows)
	merged.Texts = mergeRows(&p.texts, base.Texts, over.Texts, rows)
	merged.Values = mergeRows(&p.values, base.Values, over.Values, rows)
	return merged
}

// mergeRows takes nil for all zeros.
func mergeRows[T any](from *slab[T], base, over []T, rows Rows) []T {
	size := max(len(base), len(over))
	if size == 0 {
		return nil
	}
	if over == nil {
		over = from.take(size)
	}
	merged := from.takeUncleared(size)
	clear(merged[copy(merged, base):])
	for _, row := range rows {
		merged[row] = over[row]
	}
	return merged
}

// OrZero returns a vector that has the zero of its type where this one has no value.
func (v *Vector) OrZero(zero udr.Value) *Vector {
	switch {
	case v.Absent == nil:
		return v
	case v.Ints == nil && v.Texts == nil:
		return Merge(v, v.pool.Repeat(v.Type, v.size, zero), v.AbsentRows())
	}
	present := v.pool.header(v.Type, v.size)
	*present = *v
	present.Absent = nil
	return present
}

// AbsentRows returns those that have no value.
func (v *Vector) AbsentRows() Rows {
	rows := v.pool.Scratch(v.size)[:0]
	for row, absent := range v.Absent {
		if absent {
			rows = append(rows, int32(row))
		}
	}
	return rows
}
