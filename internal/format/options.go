package format

import (
	"cmp"
	"errors"

	"github.com/weir/weir/pkg/agent"
)

// ReadOptions are the settings of decoders and lookup tables. The zero value of
// each is its default.
type ReadOptions struct {
	Separator   string   `yaml:"separator" doc:"The character between columns: as the file shows unless set."`
	Columns     []string `yaml:"-"`
	SkipLines   int      `yaml:"skip_lines" doc:"Lines to pass over at the top of the file, such as a title."`
	DecimalMark string   `yaml:"decimal_mark" doc:"The character before a number's fraction: as the file shows unless set."`
	TimeLayout  string   `yaml:"time_layout" doc:"How times are written, as Go's reference time: any evident way unless set."`
	Timezone    string   `yaml:"timezone" doc:"The zone of times that name none: UTC unless set."`
	// AsText lets a string field take any single value, as it is written.
	AsText bool `yaml:"-"`
	// Unrelated means that the records come from many senders, so that none shows how to read another.
	Unrelated bool `yaml:"-"`
	// LoneItems lets a list field take one item with no brackets.
	LoneItems bool `yaml:"-"`
	// Framing makes records of a format file's headers, parents and trailers too, to show them.
	Framing bool `yaml:"-"`
}

// WriteOptions are the settings of encoders. The zero value of each is its default.
type WriteOptions struct {
	Separator      string `yaml:"separator" doc:"The character between columns: a comma unless set."`
	NoHeader       bool   `yaml:"no_header" doc:"Leave out the line that names the columns."`
	EscapeFormulas *bool  `yaml:"escape_formulas" doc:"Unless it is false, a ' is put before text that a spreadsheet would run as a formula. If it is true, also before a signed number."`
}

// Over returns o, with what it leaves unset taken from base.
func (o ReadOptions) Over(base ReadOptions) ReadOptions {
	o.Separator = cmp.Or(o.Separator, base.Separator)
	o.SkipLines = cmp.Or(o.SkipLines, base.SkipLines)
	o.DecimalMark = cmp.Or(o.DecimalMark, base.DecimalMark)
	o.TimeLayout = cmp.Or(o.TimeLayout, base.TimeLayout)
	o.Timezone = cmp.Or(o.Timezone, base.Timezone)
	return o
}

// RefuseColumns returns a mistake for each option that only a format with columns can follow.
func (o ReadOptions) RefuseColumns(format string) error {
	return errors.Join(noColumns(format, "separator", o.Separator != ""), noColumns(format, "columns", len(o.Columns) > 0))
}

// RefuseColumns returns a mistake for each option that only a format with columns can follow.
func (o WriteOptions) RefuseColumns(format string) error {
	return errors.Join(noColumns(format, "separator", o.Separator != ""), noColumns(format, "escape_formulas", o.EscapeFormulas != nil && *o.EscapeFormulas))
}

func noColumns(format, setting string, set bool) error {
	if set {
		return agent.Mistakef(setting, "%s has no columns; remove %s", format, setting)
	}
	return nil
}
