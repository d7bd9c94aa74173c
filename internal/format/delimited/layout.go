package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Layout says which column holds which field of a type. Goroutines may share it.
type Layout struct {
	typ     *udr.Type
	names   []string
	columns []fieldCell // only those that hold a field
}

// fieldCell is a column that holds a field.
type fieldCell struct {
	cell, field   int
	typ           *udr.Type
	emptyIsAbsent bool
}

// missingError means that no column holds a required field.
type missingError struct {
	field string
	// spare is the names that match no field.
	spare []string
}

func (e *missingError) Error() string { return fmt.Sprintf("expected a column %q", e.field) }

// Match finds the fields of t among the names of some columns. Columns that name
// no field are left out.
func Match(t *udr.Type, names []string) (*Layout, error) {
	layout := &Layout{typ: t, names: slices.Clone(names)}
	finder := format.NewFieldFinder(t)
	var spare []string
	for cell, name := range names {
		i, found := finder.Find(name)
		if !found {
			spare = append(spare, name)
			continue
		}
		field := t.Fields()[i]
		if first, taken := layout.cellOf(i); taken {
			return nil, fmt.Errorf("columns %d and %d, %s and %s, are both the field %s; rename or remove one",
				first+1, cell+1, format.Quote(names[first]), format.Quote(name), field.Name)
		}
		layout.columns = append(layout.columns, fieldCell{cell, i, field.Type, field.Optional})
	}
	for i, field := range t.Fields() {
		if _, found := layout.cellOf(i); !found && !field.Optional {
			return nil, &missingError{field.Name, spare}
		}
	}
	if len(layout.columns) == 0 && len(t.Fields()) > 0 {
		return nil, &missingError{t.Fields()[0].Name, spare}
	}
	return layout, nil
}

// MatchSetting is Match for the columns setting. Its errors are mistakes, and
// include a name that looks like a misspelt field.
func MatchSetting(t *udr.Type, names []string) (*Layout, error) {
	finder := format.NewFieldFinder(t)
	unnamed := t.FieldNames()
	for _, name := range names {
		if i, found := finder.Find(name); found {
			unnamed = slices.DeleteFunc(unnamed, func(field string) bool { return field == t.Fields()[i].Name })
		}
	}
	var mistakes []error
	for i, name := range names {
		if _, found := finder.Find(name); found {
			continue
		}
		if meant, near := suggest.Closest(name, unnamed); near && name != "-" {
			mistakes = append(mistakes, agent.Mistakef("columns."+strconv.Itoa(i),
				`%s has no field %q; did you mean %q? Name a column "-" to leave it out`, t, name, meant))
		}
	}
	if mistakes != nil {
		return nil, errors.Join(mistakes...)
	}
	layout, err := Match(t, names)
	if missing, is := errors.AsType[*missingError](err); is {
		return nil, agent.Mistakef("columns", "no column is named %q, which %s requires", missing.field, t)
	} else if err != nil {
		return nil, agent.Mistakef("columns", "%v", err)
	}
	return layout, nil
}

// Strings returns a layout with a string field for each column. A column whose
// name is empty or taken is given a name that ends in its number.
func Strings(typeName string, names []string) (*Layout, error) {
	written := map[string]bool{}
	for _, name := range names {
		written[strings.TrimSpace(name)] = true
	}
	layout := &Layout{names: slices.Clone(names)}
	fields := make([]udr.Field, len(names))
	taken := map[string]bool{"": true}
	for i, name := range names {
		name = strings.TrimSpace(name)
		for renamed := false; taken[name] || renamed && written[name]; renamed = true {
			if name == "" {
				name = "column"
			}
			name += "_" + strconv.Itoa(i+1)
		}
		taken[name] = true
		fields[i] = udr.Field{Name: name, Type: udr.StringType}
		layout.columns = append(layout.columns, fieldCell{cell: i, field: i, typ: udr.StringType})
	}
	var err error
	layout.typ, err = udr.RecordType(typeName, fields...)
	return layout, err
}

// Type returns the type of the records.
func (l *Layout) Type() *udr.Type { return l.typ }

// Width returns the number of columns.
func (l *Layout) Width() int { return len(l.names) }

// IsHeader reports whether cells name all the layout's fields, rather than hold their
// values. It is an error if they name them in other places than the layout does.
func (l *Layout) IsHeader(cells []string) (bool, error) {
	if slices.EqualFunc(cells, l.names, format.SameName) {
		return true, nil
	}
	named, _ := Match(l.typ, cells)
	if named == nil {
		return false, nil
	}
	for _, column := range named.columns {
		if cell, found := l.cellOf(column.field); found && cell != column.cell {
			return false, fmt.Errorf("the header has %s in column %d, but the columns setting has it in column %d; correct or remove the setting",
				l.typ.Fields()[column.field].Name, column.cell+1, cell+1)
		}
	}
	return len(named.columns) >= len(l.columns), nil
}

func (l *Layout) cellOf(field int) (cell int, found bool) {
	for _, column := range l.columns {
		if column.field == field {
			return column.cell, true
		}
	}
	return 0, false
}

func (l *Layout) fill(record *udr.Record, cells []string, values *scalar.Parser) error {
	for i := range l.columns {
		column := &l.columns[i]
		if err := column.put(record, cells[column.cell], values); err != nil {
			return fmt.Errorf("%s: %w", l.typ.Fields()[column.field].Name, err)
		}
	}
	return nil
}

func (c *fieldCell) put(record *udr.Record, cell string, values *scalar.Parser) error {
	if c.emptyIsAbsent && scalar.IsEmpty(c.typ, cell) {
		return nil
	}
	value, err := values.ParseField(c.field, c.typ, cell)
	if err == nil {
		record.Put(c.field, value)
	}
	return err
}
