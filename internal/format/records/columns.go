package records

import (
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// ReadColumns implements [column.Reader], for a file whose rows stand alone.
func (r *reader) ReadColumns(pool *column.Pool, limit int) column.Block {
	source, reads := r.source.(column.Reader)
	if !reads || r.err != nil || r.framed {
		return column.Block{}
	}
	return source.ReadColumns(pool, limit)
}

// ParseColumn is Parse for the next values of a field, which it sets from the first row on. It returns how many
// it has read, and stops where [scalar.Parser.ParseColumn] does.
func (v *Values) ParseColumn(f *Field, texts []string, into *column.Vector, first int32) int {
	if f.unusual {
		return v.parseUnusualColumn(f, texts, into, first)
	}
	for i := range f.rules {
		texts = texts[:f.rules[i].Allowed(texts)]
	}
	return v.parsers[f.layout].ParseColumn(f.number, texts, f.emptyIsAbsent, into, first)
}

func (v *Values) parseUnusualColumn(f *Field, texts []string, into *column.Vector, first int32) int {
	parser := &v.parsers[f.layout]
	for i, text := range texts {
		value, usual := parser.Usually(func() (udr.Value, error) { return v.Parse(f, text) })
		if !usual {
			return i
		}
		into.Set(first+int32(i), value)
	}
	return len(texts)
}

// Rules returns those that the field's text must keep.
func (f *Field) Rules() []Rule { return f.rules }

// Allowed returns how many texts keep the rule, before the first that does not.
func (r *Rule) Allowed(texts []string) int { return r.pattern.Alike(texts, r.mustMatch) }
