package diff

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

// Kind is what has become of a record.
type Kind string

// The kinds of difference.
const (
	Added     Kind = "added"
	Removed   Kind = "removed"
	Changed   Kind = "changed"
	unchanged Kind = ""
)

// Difference is one record that is not as it was.
type Difference struct {
	Kind   Kind   `json:"kind"`
	Source string `json:"source"`
	Line   int64  `json:"line,omitempty"`
	Offset int64  `json:"offset"`
	// Record has the fields of the later record, or of one that was removed.
	Record []Field `json:"record"`
	// Fields has those that have changed.
	Fields []FieldChange `json:"fields,omitempty"`
}

// Field is a value as people read it, under its dotted name.
type Field struct {
	Name  string `json:"field"`
	Value string `json:"value"`
}

// FieldChange is a field with two values. An absent one is nil.
type FieldChange struct {
	Name   string  `json:"field"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}

func compare(before, after *udr.Record) Difference {
	switch {
	case before == nil:
		return Difference{Kind: Added}
	case after == nil:
		return Difference{Kind: Removed}
	}
	if fields := changedFields(nil, "", before, after); fields != nil {
		return Difference{Kind: Changed, Fields: fields}
	}
	return Difference{}
}

// describing adds what only a sample needs.
func (d Difference) describing(before, after *udr.Record) Difference {
	record := after
	if record == nil {
		record = before
	}
	d.Source = strings.Clone(record.Origin.Source)
	d.Line = record.Origin.Line
	d.Offset = record.Origin.Offset
	for _, field := range changedFields(nil, "", nil, record) {
		d.Record = append(d.Record, Field{field.Name, *field.After})
	}
	return d
}

// slot is a value with its type, which is nil if the field or the item is not there.
type slot struct {
	udr.Value
	typ *udr.Type
}

func fieldOf(r *udr.Record, name string) slot {
	if r != nil {
		if i, found := r.Type().Index(name); found {
			return slot{r.At(i), r.Type().Fields()[i].Type}
		}
	}
	return slot{}
}

func (s slot) item(i int) slot {
	if items := s.List(); i < len(items) {
		return slot{items[i], s.typ.Elem()}
	}
	return slot{}
}

func (s slot) under(key udr.Value) slot {
	if s.IsAbsent() {
		return slot{}
	}
	return slot{s.Map().Get(key), s.typ.Elem()}
}

func (s slot) format() *string {
	if s.IsAbsent() {
		return nil
	}
	if scale, fixed := s.typ.Scale(); fixed {
		return new(s.Decimal().StringFixed(uint8(scale)))
	}
	return new(strings.Clone(s.String()))
}

// changedFields adds to found. Either record may be nil.
func changedFields(found []FieldChange, prefix string, before, after *udr.Record) []FieldChange {
	for i := 0; after != nil && i < len(after.Type().Fields()); i++ {
		field := after.Type().Fields()[i]
		found = changedValues(found, prefix, field.Name, fieldOf(before, field.Name), slot{after.At(i), field.Type})
	}
	for i := 0; before != nil && i < len(before.Type().Fields()); i++ {
		if field := before.Type().Fields()[i]; fieldOf(after, field.Name).typ == nil {
			found = changedValues(found, prefix, field.Name, slot{before.At(i), field.Type}, slot{})
		}
	}
	return found
}

func changedValues(found []FieldChange, prefix, name string, before, after slot) []FieldChange {
	kind, known := max(before.Kind(), after.Kind()), len(found)
	alike := before.Kind() == after.Kind()
	switch {
	case !alike && !before.IsAbsent() && !after.IsAbsent():
	case kind == udr.KindRecord:
		found = changedFields(found, prefix+name+".", before.Record(), after.Record())
	case kind == udr.KindList:
		for i := range max(len(before.List()), len(after.List())) {
			found = changedValues(found, prefix+name+".", strconv.Itoa(i), before.item(i), after.item(i))
		}
	case kind == udr.KindMap:
		found = changedEntries(found, prefix+name+".", before, after)
	case kind == udr.KindFloat:
		alike = alike && before.String() == after.String() // as NaN is not equal to itself
	default:
		alike = before.Equal(after.Value)
	}
	if !alike && len(found) == known {
		found = append(found, FieldChange{prefix + name, before.format(), after.format()})
	}
	return found
}

func changedEntries(found []FieldChange, prefix string, before, after slot) []FieldChange {
	if !after.IsAbsent() {
		for key := range after.Map().All() {
			found = changedValues(found, prefix, key.String(), before.under(key), after.under(key))
		}
	}
	if !before.IsAbsent() {
		for key := range before.Map().All() {
			if after.under(key).IsAbsent() {
				found = changedValues(found, prefix, key.String(), before.under(key), slot{})
			}
		}
	}
	return found
}

// Place returns the source of the record, and where that has it.
func (d Difference) Place() string {
	switch {
	case d.Line > 0:
		return fmt.Sprintf("%s:%d", d.Source, d.Line)
	case d.Offset > 0:
		return fmt.Sprintf("%s, byte %d", d.Source, d.Offset)
	}
	return d.Source
}

// layout is where the records of one type have their amounts and their group.
type layout struct {
	amounts []udr.Path
	by      *udr.Path
}

// maxLayouts bounds the memory for a caller whose records each come with a type of their own.
const maxLayouts = 1024

// noLayout is that of a record which is not there.
var noLayout = new(layout)

func (r *Report) layoutOf(record *udr.Record) *layout {
	if record == nil {
		return noLayout
	}
	if known := r.layouts[record.Type()]; known != nil {
		return known
	}
	l := new(layout)
	for _, path := range leaves(record.Type()) {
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

// leaves returns the fields of t, with those of a nested record in its place.
func leaves(t *udr.Type) (paths []udr.Path) {
	for _, name := range leafNames(t, "") {
		// A name that has a dot of its own is no path.
		if path, err := t.Path(name); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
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

// amountAt returns a number of a record, and the places that it is written with.
func amountAt(record *udr.Record, path *udr.Path) (amount udr.Decimal, places uint8) {
	v := path.Get(record)
	if v.Kind() == udr.KindInt {
		return udecimal.MustFromInt64(v.Int(), 0), 0
	}
	if scale, fixed := path.Field().Type.Scale(); fixed {
		return v.Decimal(), uint8(scale)
	}
	return v.Decimal(), v.Decimal().PrecUint()
}
