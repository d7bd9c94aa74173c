// Package table holds lookup tables, such as rate decks: rows chosen by exact keys,
// the longest prefix of a number and dates of validity. It reads no file itself,
// and knows nothing of workflows or scripts.
package table

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/xlsx"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures a table.
type Settings struct {
	File             agent.Path    `yaml:"file" doc:"The file that holds the rows."`
	Connection       string        `yaml:"connection" doc:"The database that holds them, in place of a file."`
	Query            string        `yaml:"query" doc:"The SQL that selects them."`
	Reload           time.Duration `yaml:"reload" doc:"How often a run that watches reads them again."`
	Format           format.Format `yaml:"format" default:"csv" doc:"The file's format: a built-in name, or a format file."`
	Sheet            string        `yaml:"sheet" doc:"The sheet to read, if the file is an .xlsx workbook that has several."`
	Keys             []string      `yaml:"keys" doc:"The columns that must match exactly."`
	Prefix           string        `yaml:"prefix" doc:"The column in which the longest prefix of a number wins."`
	PrefixSeparators string        `yaml:"prefix_separators" doc:"The characters between the prefixes of one cell. Once set, a cell may hold lists, ranges and spaces."`
	AsDialled        bool          `yaml:"as_dialled" doc:"The prefixes are not international ones: some may start with 00 and others not, and a number of any length can match."`
	ValidFrom        string        `yaml:"valid_from" doc:"The column with the time from which a row is in force."`
	ValidTo          string        `yaml:"valid_to" doc:"The column with the time at which a row ends, or with its last day."`

	format.ReadOptions `yaml:",inline"`
}

// none is the position of a column or a row that is not there.
const none = -1

// Table implements [agent.Table]. Once it is loaded, goroutines may share it.
type Table struct {
	name     string
	row      *udr.Type
	settings Settings

	keys                       []int
	prefix, validFrom, validTo int

	cells    format.Decoder
	sources  []int // for each column, its field among the cells
	values   scalar.Parser
	mistakes error

	index index
}

var _ agent.Table = (*Table)(nil)

// New returns an empty table of rows of the given type. The error
// joins the [*agent.Mistake]s in the settings. Even with one the table can be
// asked what it is, so that the scripts which use it are checked too.
func New(name string, row *udr.Type, settings Settings) (*Table, error) {
	t := &Table{name: name, row: row, settings: settings}
	columns := columnChooser{row: row}
	for i, key := range settings.Keys {
		setting := "keys." + strconv.Itoa(i)
		if key == "" {
			columns.refuse(setting, "a key needs the name of a column")
		} else if column := columns.choose(setting, key, checkKey); column != none {
			t.keys = append(t.keys, column)
		}
	}
	t.prefix = columns.choose("prefix", settings.Prefix, checkPrefix)
	t.validFrom = columns.choose("valid_from", settings.ValidFrom, checkValidity)
	t.validTo = columns.choose("valid_to", settings.ValidTo, checkValidity)
	if len(settings.Keys) == 0 && !t.HasPrefix() && !t.HasValidity() {
		columns.refuse("", "nothing tells the rows apart; set keys, prefix or valid_from")
	}
	if settings.PrefixSeparators != "" && (!t.HasPrefix() || strings.ContainsAny(settings.PrefixSeparators, "0123456789-+*#")) {
		columns.refuse("prefix_separators", `prefix_separators needs a prefix column, and is signs such as ",;" that no prefix or range holds`)
	}
	cellType, err := columns.cellType()
	if err == nil {
		err = t.chooseSource(cellType)
	}
	if err == nil {
		t.values, err = scalar.NewParser(settings.ReadOptions)
	}
	t.mistakes = errors.Join(append(columns.mistakes, err)...)
	return t, t.mistakes
}

// Name implements [agent.Table].
func (t *Table) Name() string { return t.name }

// Row implements [agent.Table].
func (t *Table) Row() *udr.Type { return t.row }

// Keys implements [agent.Table].
func (t *Table) Keys() []udr.Field {
	keys := make([]udr.Field, len(t.keys))
	for i, column := range t.keys {
		keys[i] = t.row.Fields()[column]
	}
	return keys
}

// HasPrefix implements [agent.Table].
func (t *Table) HasPrefix() bool { return t.settings.Prefix != "" }

// HasValidity implements [agent.Table].
func (t *Table) HasValidity() bool { return t.settings.ValidFrom != "" || t.settings.ValidTo != "" }

// columnChooser finds the columns that the settings name, and gathers the mistakes.
type columnChooser struct {
	row      *udr.Type
	chosen   []int
	mistakes []error
}

func (c *columnChooser) refuse(setting, message string, args ...any) {
	c.mistakes = append(c.mistakes, agent.Mistakef(setting, message, args...))
}

// choose returns the named column, or the closest to a misspelt name. check says
// what a column must be, if this one is not.
func (c *columnChooser) choose(setting, name string, check func(udr.Field) string) int {
	if name == "" {
		return none
	}
	column, found := c.row.Index(name)
	if !found {
		c.refuse(setting, "the table has no column %q%s", name, suggest.Hint(name, c.row.FieldNames()))
		closest, _ := suggest.Closest(name, c.row.FieldNames())
		if column, found = c.row.Index(closest); !found {
			return none
		}
		return column
	}
	if slices.Contains(c.chosen, column) {
		c.refuse(setting, "the column %s is already used to choose rows", name)
	} else if need := check(c.row.Fields()[column]); need != "" {
		c.refuse(setting, "declare the column %s as %s", name, need)
	}
	c.chosen = append(c.chosen, column)
	return column
}

func checkKey(f udr.Field) string {
	if kind := f.Type.Kind(); f.Optional || kind != udr.KindString && kind != udr.KindInt && kind != udr.KindBool && kind != udr.KindIP {
		return "string, int, bool or ip, and not optional, since it is a key"
	}
	return ""
}

func checkPrefix(f udr.Field) string {
	if f.Optional || f.Type.Kind() != udr.KindString {
		return "string, and not optional, since it holds prefixes"
	}
	return ""
}

func checkValidity(f udr.Field) string {
	if f.Type.Kind() != udr.KindTime {
		return "time, or as time? if it may be empty"
	}
	return ""
}

// cellType returns the row type with each field a required string. An optional
// column must be in the header too: under another name it would be lost in silence.
func (c *columnChooser) cellType() (*udr.Type, error) {
	fields := make([]udr.Field, len(c.row.Fields()))
	for i, field := range c.row.Fields() {
		if !scalar.Fits(field.Type) {
			c.refuse("columns", "a cell cannot hold %s, which is a %s", field.Name, field.Type.Kind())
		}
		fields[i] = udr.Field{Name: field.Name, Type: udr.StringType}
	}
	if len(fields) == 0 {
		return nil, agent.Mistakef("columns", "a table needs at least one column")
	}
	return udr.RecordType(c.row.String(), fields...)
}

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
