package format

// ReadOptions are the settings of decoders and lookup tables. The zero value of
// each is its default.
type ReadOptions struct {
	Separator   string   `yaml:"separator" doc:"The character between columns: a comma unless set."`
	Columns     []string `yaml:"-"`
	SkipLines   int      `yaml:"skip_lines" doc:"Lines to pass over at the top of the file, such as a title."`
	DecimalMark string   `yaml:"decimal_mark" doc:"The character before a number's fraction: a point unless set."`
	TimeLayout  string   `yaml:"time_layout" doc:"How times are spelled, as Go's reference time: ISO 8601 unless set."`
	Timezone    string   `yaml:"timezone" doc:"The zone of times that name none: UTC unless set."`
}

// WriteOptions are the settings of encoders. The zero value of each is its default.
type WriteOptions struct {
	Separator string `yaml:"separator" doc:"The character between columns: a comma unless set."`
	NoHeader  bool   `yaml:"no_header" doc:"Leave out the line that names the columns."`
}
