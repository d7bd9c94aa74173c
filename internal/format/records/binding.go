package records

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// binding says how to make the rows of a group from the records that are to be written.
type binding struct {
	group  *Group
	copies []copied
	// rest are the fields that the records do not give.
	rest []*Field
}

type copied struct {
	from, to int
	inner    *binding // if the field holds records
}

// bind finds g's fields in t by name. A field that given refuses is not looked for.
func bind(g *Group, t *udr.Type, given func(name string) bool) (*binding, error) {
	b, finder := &binding{group: g}, format.NewFieldFinder(t)
	own := map[int]*Field{}
	for _, f := range g.Fields {
		own[f.Index] = f
	}
	var mistakes []error
	for i, field := range g.declared {
		f := own[i] // nil if it is carried
		from, found := finder.Find(field.Name)
		switch {
		case found && given(field.Name):
			inner, err := bindValue(g, field, f, t.Fields()[from].Type)
			b.copies = append(b.copies, copied{from, i, inner})
			mistakes = append(mistakes, err)
		case f != nil && (!f.fallback.IsAbsent() || f.settings.Fill != "" || f.isTotal()):
			b.rest = append(b.rest, f)
		case field.Optional:
		case given(field.Name):
			mistakes = append(mistakes, agent.Mistakef("format", "%s has no field %q to write as %s.%[2]s%[4]s",
				t, field.Name, g.Name, suggest.Hint(field.Name, t.FieldNames())))
		default:
			mistakes = append(mistakes, agent.Mistakef("format",
				"nothing gives %s.%s a value to write; give it a default, or carry it down to the records", g.Name, field.Name))
		}
	}
	return b, errors.Join(mistakes...)
}

func anyField(string) bool { return true }

func bindValue(g *Group, to udr.Field, f *Field, from *udr.Type) (*binding, error) {
	if !sameKinds(to.Type, from) {
		return nil, agent.Mistakef("format", "%s.%s is a %s, but the records have a %s", g.Name, to.Name, to.Type, from)
	}
	if f == nil || f.Inner == nil {
		return nil, nil
	}
	if f.IsList() {
		from = from.Elem()
	}
	return bind(f.Inner, from, anyField)
}

func sameKinds(a, b *udr.Type) bool {
	if a == nil || b == nil {
		return a == b
	}
	return (a.Kind() == b.Kind() || a.Kind() == udr.KindList && b.Kind() == udr.KindTable) &&
		sameKinds(a.Key(), b.Key()) && sameKinds(a.Elem(), b.Elem())
}

// row makes a row from a record. Its totals and its sequence number are zero.
func (b *binding) row(record *udr.Record) *udr.Record {
	if record.Type() == b.group.Type {
		return record
	}
	row := udr.New(b.group.Type)
	for _, c := range b.copies {
		row.Put(c.to, c.inner.value(record.At(c.from)))
	}
	for _, f := range b.rest {
		switch {
		case f.settings.Fill == "now":
			row.Put(f.Index, udr.TimeValue(time.Now().Truncate(time.Second)))
		case f.settings.Fill == "sequence":
			row.Put(f.Index, udr.IntValue(0))
		case !f.isTotal():
			row.Put(f.Index, f.fallback)
		}
	}
	return row
}

func (b *binding) value(v udr.Value) udr.Value {
	switch {
	case b == nil || v.IsAbsent():
		return v
	case v.Kind() == udr.KindRecord:
		return udr.RecordValue(b.row(v.Record()))
	}
	items := make([]udr.Value, len(v.List()))
	for i, item := range v.List() {
		items[i] = b.value(item)
	}
	return udr.ListValue(items)
}

// differs returns the name of a field in which row is not what record would make, or "".
func (b *binding) differs(row, record *udr.Record) string {
	for _, c := range b.copies {
		if !row.At(c.to).Equal(record.At(c.from)) {
			return b.group.declared[c.to].Name
		}
	}
	return ""
}
