// Package table holds lookup tables, such as rate decks: rows chosen by exact keys,
// the longest prefix of a number and dates of validity. It reads no file itself,
// and knows nothing of workflows or scripts.
package table

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/xlsx"
	"github.com/weir/weir/internal/table/notice"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures a table.
type Settings struct {
	File             agent.Path    `yaml:"file" doc:"The file that holds the rows."`
	Folder           Folder        `yaml:"folder" doc:"The folder of a carrier's notices that holds them, in place of a file."`
	Full             []string      `yaml:"full" doc:"How the folder's full A-Z notices are named, such as az_{date}*."`
	Partial          []string      `yaml:"partial" doc:"How its partial notices are named."`
	Deletion         *Deletion     `yaml:"deletion" doc:"How a notice marks the codes that it deletes."`
	Connection       string        `yaml:"connection" doc:"The database that holds them, in place of a file."`
	Query            string        `yaml:"query" doc:"The SQL that selects them."`
	Reload           time.Duration `yaml:"reload" doc:"How often a run that watches reads them again."`
	Format           format.Format `yaml:"format" default:"csv" doc:"The file's format: a built-in name, or a format file."`
	Sheet            string        `yaml:"sheet" doc:"The sheet to read, if the file is an .xlsx workbook that has several."`
	Keys             []string      `yaml:"keys" doc:"The columns that must match exactly."`
	Prefix           string        `yaml:"prefix" doc:"The column in which the longest prefix of a number wins."`
	AreaCode         string        `yaml:"area_code" doc:"The column with the rest of the prefix, if the prefix column has only the country code."`
	Origin           string        `yaml:"origin" doc:"The column in which the longest prefix of the caller wins, among the rows of a prefix. An empty cell is any caller."`
	PrefixDash       string        `yaml:"prefix_dash" enum:"range,join" doc:"What 447400-09 means: the range up to 447409, or the one prefix 44740009."`
	PrefixSeparators string        `yaml:"prefix_separators" doc:"The characters between the prefixes of one cell. Once set, a cell may hold lists, ranges and spaces."`
	AsDialled        bool          `yaml:"as_dialled" doc:"The prefixes are not international ones: some may start with 00 and others not, and a number of any length can match."`
	ValidFrom        string        `yaml:"valid_from" doc:"The column with the time from which a row is in force."`
	ValidTo          string        `yaml:"valid_to" doc:"The column with the time at which a row ends, or with its last day."`
	Several          bool          `yaml:"several" doc:"A key may have any number of rows, which may overlap in time, and the table may be empty."`
	Tiers            *Tiers        `yaml:"tiers" doc:"The columns that make the rows of a key price tiers."`
	Bands            *Bands        `yaml:"bands" doc:"The columns that make the rows of a key time bands."`
	Calendar         string        `yaml:"calendar" doc:"The column with the dates, in a table of holidays."`

	format.ReadOptions `yaml:",inline"`
}

// none is the position of a column or a row that is not there.
const none = -1

// Table implements [agent.Table]. Once it is loaded, goroutines may share it.
type Table struct {
	name     string
	row      *udr.Type
	settings Settings

	keys                     []int
	prefix, areaCode, origin int
	validFrom, validTo       int
	dated                    bool

	tier     tierColumns
	band     bandColumns
	calendar int
	piece    *udr.Type
	holidays holidays

	file     *source // which, for a folder, only checks the settings
	naming   notice.Naming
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
	t.dated = settings.ValidFrom != "" || settings.ValidTo != "" || t.IsFolder()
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
	t.areaCode = columns.choose("area_code", settings.AreaCode, checkDigits)
	t.origin = columns.choose("origin", settings.Origin, checkDigits)
	t.validFrom = columns.choose("valid_from", settings.ValidFrom, checkValidity)
	t.validTo = columns.choose("valid_to", settings.ValidTo, checkValidity)
	if len(settings.Keys) == 0 && !t.HasPrefix() && !t.HasValidity() && !t.groupsRows() {
		columns.refuse("", "nothing tells the rows apart; set keys, prefix or valid_from")
	}
	if settings.PrefixSeparators != "" && (!t.HasPrefix() || strings.ContainsAny(settings.PrefixSeparators, "0123456789-+*#")) {
		columns.refuse("prefix_separators", `prefix_separators needs a prefix column, and is signs such as ",;" that no prefix or range holds`)
	}
	for _, given := range [][2]string{{"area_code", settings.AreaCode}, {"origin", settings.Origin}, {"prefix_dash", settings.PrefixDash}} {
		if given[1] != "" && !t.HasPrefix() {
			columns.refuse(given[0], "%s needs a prefix column; set prefix", given[0])
		}
	}
	t.chooseGrouping(&columns)
	columns.checkCells()
	t.mistakes = errors.Join(append(columns.mistakes, t.checkFolder(), t.prepareReading())...)
	return t, t.mistakes
}

func (t *Table) prepareReading() (err error) {
	if len(t.row.Fields()) == 0 {
		return agent.Mistakef("columns", "a table needs at least one column")
	}
	if t.settings.Sheet != "" && !t.IsFolder() && !xlsx.IsWorkbook(string(t.settings.File)) {
		return agent.Mistakef("sheet", "only a file that ends in .xlsx has sheets; remove sheet")
	}
	t.file, err = t.newSource(cmp.Or(t.settings.File, agent.Path("the query of "+t.name)), false)
	if err != nil {
		return err
	}
	t.values, err = scalar.NewParser(t.settings.ReadOptions)
	return err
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

// HasOrigin implements [agent.Table].
func (t *Table) HasOrigin() bool { return t.settings.Origin != "" }

// HasValidity implements [agent.Table].
func (t *Table) HasValidity() bool { return t.dated }
