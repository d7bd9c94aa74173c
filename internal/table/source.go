package table

import (
	"errors"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/record/xlsx"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// chooseSource makes the decoder of the table's file, and finds each column among its
// fields. A format with no type of its own is asked for asText.
func (t *Table) chooseSource(asText *udr.Type) (err error) {
	chosen, options := t.settings.Format, t.settings.ReadOptions
	if xlsx.IsWorkbook(string(t.settings.File)) {
		options.Separator = ","
	} else if t.settings.Sheet != "" {
		return agent.Mistakef("sheet", "only a file that ends in .xlsx has sheets; remove sheet")
	}
	switch own := chosen.OwnRoutes(); {
	case chosen.NewDecoder == nil:
		return agent.Mistakef("format", "the format %s can only be written", chosen.Name)
	case len(own) > 1:
		return agent.Mistakef("format", "a table has one type of row, and %s has %d types of data", chosen.Name, len(own))
	case len(own) == 1:
		t.cells, err = chosen.NewDecoder(nil, options)
		return errors.Join(t.findColumns(own[0].Type), err)
	}
	options.AsText = true
	t.cells, err = chosen.NewDecoder(asText, options)
	return errors.Join(t.findColumns(asText), err)
}

func (t *Table) findColumns(source *udr.Type) error {
	finder := format.NewFieldFinder(source)
	var mistakes []error
	refuse := func(message string, args ...any) {
		mistakes = append(mistakes, agent.Mistakef("columns", message, args...))
	}
	for i, column := range t.row.Fields() {
		field, found := finder.Find(column.Name)
		t.sources = append(t.sources, field)
		if !found {
			refuse("the format has no field %q%s", column.Name, suggest.Hint(column.Name, source.FieldNames()))
			continue
		}
		switch given := source.Fields()[field].Type; {
		case given == udr.StringType:
		case i == t.validTo:
			refuse("declare %s as a string in the format, since only its text shows whether it is a whole day", column.Name)
		case given.Kind() != column.Type.Kind():
			refuse("the format has %s as %s, and the table as %s; make them agree, or declare a string in the format", column.Name, given, column.Type)
		}
	}
	return errors.Join(mistakes...)
}
