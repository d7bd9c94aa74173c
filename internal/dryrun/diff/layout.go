package diff

import (
	"iter"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

// layout is where the records of one type have their amounts and their group.
type layout struct {
	amounts []udr.Path
	by      *udr.Path
}

// maxLayouts bounds the memory for a caller whose records each come with a type of their own.
const maxLayouts = 1024

func (r *Report) layoutOf(record *udr.Record) *layout {
	if record == nil {
		return nil
	}
	if known := r.layouts[record.Type()]; known != nil {
		return known
	}
	l := new(layout)
	for path := range leaves(record.Type()) {
		if kind := path.Field().Type.Kind(); kind == udr.KindInt || kind == udr.KindDecimal {
			l.amounts = append(l.amounts, path)
		}
		if path.String() == r.By {
			l.by = &path
		}
	}
	if r.layouts == nil || len(r.layouts) == maxLayouts {
		r.layouts = map[*udr.Type]*layout{}
	}
	r.layouts[record.Type()] = l
	return l
}

// leaves yields the fields of t, with those of a nested record in its place.
func leaves(t *udr.Type) iter.Seq[udr.Path] {
	return func(yield func(udr.Path) bool) {
		for _, name := range leafNames(t, "") {
			// A name that has a dot of its own is no path.
			if path, err := t.Path(name); err == nil && !yield(path) {
				return
			}
		}
	}
}

func leafNames(t *udr.Type, prefix string) (names []string) {
	for _, field := range t.Fields() {
		if field.Type.Kind() == udr.KindRecord {
			names = append(names, leafNames(field.Type, prefix+field.Name+".")...)
		} else {
			names = append(names, prefix+field.Name)
		}
	}
	return names
}

func (l *layout) groupOf(record *udr.Record) string {
	if l.by == nil {
		return ""
	}
	return l.by.Get(record).String()
}

// amount is a number, with the places that it is written with.
type amount struct {
	udr.Decimal
	places uint8
}

// amountsOf yields nothing for a nil record.
func (l *layout) amountsOf(record *udr.Record) iter.Seq2[string, amount] {
	return func(yield func(string, amount) bool) {
		for i := 0; record != nil && i < len(l.amounts); i++ {
			if path := &l.amounts[i]; !yield(path.String(), amountOf(path.Get(record), path.Field().Type)) {
				return
			}
		}
	}
}

func amountOf(v udr.Value, t *udr.Type) amount {
	if v.Kind() == udr.KindInt {
		return amount{Decimal: udecimal.MustFromInt64(v.Int(), 0)}
	}
	if scale, fixed := t.Scale(); fixed {
		return amount{v.Decimal(), uint8(scale)}
	}
	return amount{v.Decimal(), v.Decimal().PrecUint()}
}
