// Package records is what the kinds of format file share: record types and their
// fields, the order of headers, parents and trailers, totals, and the notation of values.
// It does not know how a kind finds its rows, or the fields within one.
package records

import "github.com/weir/weir/internal/config"

// FileSettings are the settings at the top of every kind of format file.
type FileSettings struct {
	DecimalMark string   `yaml:"decimal_mark" doc:"The character before a number's fraction: as the file shows unless set."`
	TimeLayout  string   `yaml:"time_layout" doc:"How times are written: Go's reference time, unix, unix_ms, unix_us or unix_ns. Any evident way unless set."`
	Timezone    string   `yaml:"timezone" doc:"The zone of times that name none: UTC unless set."`
	Absent      []string `yaml:"absent" doc:"What an optional field holds, beside nothing, when it has no value. The first is written."`
	Extension   string   `yaml:"extension" doc:"The ending of the names of written files."`
}

// Role is what the rows of a record type are to their file.
type Role string

// The roles. All but Data are framing: they are checked, but are no records of a batch.
const (
	Data    Role = "data"
	Header  Role = "header"
	Parent  Role = "parent"
	Trailer Role = "trailer"
)

// RecordSettings are the settings of every kind's record types.
type RecordSettings struct {
	Role     Role                 `yaml:"role" default:"data" enum:"data,header,parent,trailer" doc:"Data rows are records. A header starts the file, a parent starts a group of rows, and a trailer ends either."`
	Optional bool                 `yaml:"optional" doc:"A file may lack this header. What is carried from it is then empty."`
	Of       string               `yaml:"of" doc:"The parent whose group this trailer ends, if it does not end the file."`
	Route    string               `yaml:"route" doc:"The route by which the records leave: the type's name unless set. The first type of data takes the main route."`
	Carry    config.Map[[]string] `yaml:"carry" doc:"The fields to take from the latest row of other record types, which are defined above."`
}

// FieldSettings are the settings of every kind's fields.
type FieldSettings struct {
	Type         string         `yaml:"type" shorthand:"true" default:"string" doc:"The field's type, with ? if it is optional; or padding, which is no part of the record."`
	Value        []string       `yaml:"value" doc:"The values by which a row is known to be of this record type. The first is written."`
	Absent       []string       `yaml:"absent" doc:"What this optional field holds, beside nothing, when it has no value. The first is written."`
	KeepEmpty    bool           `yaml:"keep_empty" doc:"An empty text is the value of this optional string, and not its absence."`
	TimeLayout   string         `yaml:"time_layout" doc:"How this time is written, if not as the file's others."`
	ImpliedPoint bool           `yaml:"implied_point" doc:"This decimal(N) has no decimal mark: its last N digits are the fraction."`
	Match        *RuleSettings  `yaml:"match" doc:"A pattern that this string must match."`
	Refuse       []RuleSettings `yaml:"refuse" doc:"Patterns that this string must not match."`

	Counts []string           `yaml:"counts" doc:"In a trailer: the record types whose rows this field counts."`
	Sums   string             `yaml:"sums" doc:"In a trailer: the field of which this is the total, as Type.field."`
	Where  config.Map[string] `yaml:"where" doc:"Count or sum only the rows whose fields match these patterns."`
	Modulo int64              `yaml:"modulo" doc:"The count or total is the remainder of a division by this, as a hash total is."`

	Default *string `yaml:"default" doc:"What is written if the records have no such field."`
	Fill    string  `yaml:"fill" enum:"now,sequence" doc:"In a header or trailer: write the time, or the file's sequence number."`
	Digits  int     `yaml:"digits" doc:"Write this int with leading zeros, as so many digits."`
}

// RuleSettings describe the text that a field may or may not hold.
type RuleSettings struct {
	Pattern string `yaml:"pattern" shorthand:"true" required:"true" doc:"A regular expression for the whole value."`
	Message string `yaml:"message" doc:"What is wrong with a value that breaks the rule, such as: is a caller ID."`
}
