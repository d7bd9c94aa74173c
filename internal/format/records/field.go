package records

import (
	"cmp"
	"slices"
	"strconv"
	"sync"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// maxDigits is the most that an int can need.
const maxDigits = 19

// Field is a compiled field, or a piece of padding.
type Field struct {
	// Index is the field's position in its record. It is negative for padding.
	Index int
	// Item is Type or, for a list, the type of its items.
	Type, Item *udr.Type
	Optional   bool
	// Verbatim means that the field is a string whose text is its value, whatever that is.
	Verbatim bool
	// Steers means that a size or a condition depends on the field.
	Steers bool

	emptyIsAbsent bool
	unusual       bool // it has more to its notation than a type, rules and a time layout
	layout        int  // among the file's time layouts
	number        int  // among the file's fields
	rules         []Rule
	absent        []string
	values        []udr.Value

	Place
	Name string
	// Inner is the fields of Item, if that is a record.
	Inner    *Group
	settings FieldSettings
	fallback udr.Value
}

// IsPadding reports whether the field is no part of its record.
func (f *Field) IsPadding() bool { return f.Index < 0 }

// IsList reports whether the field holds several items.
func (f *Field) IsList() bool { return f.Type.Kind() == udr.KindList }

// IsKey reports whether the field tells the rows of its record type from others.
func (f *Field) IsKey() bool { return len(f.settings.Value) > 0 }

// HasDigits reports whether the field is written with leading zeros.
func (f *Field) HasDigits() bool { return f.settings.Digits > 0 }

// Of returns the field's value in r. Padding has none.
func (f *Field) Of(r *udr.Record) udr.Value {
	if f.IsPadding() {
		return udr.Value{}
	}
	return r.At(f.Index)
}

func (f *Field) isTotal() bool { return len(f.settings.Counts) > 0 || f.settings.Sums != "" }

func (f *Field) compileNotation(file *File) {
	s := f.settings
	f.checkSettingsFitType()
	if f.Optional && !f.IsList() {
		f.emptyIsAbsent = !s.KeepEmpty
		f.absent = slices.Concat(s.Absent, file.settings.Absent)
	}
	if s.Match != nil {
		f.rules = append(f.rules, f.Rule("match", *s.Match, true))
	}
	for i, rule := range s.Refuse {
		f.rules = append(f.rules, f.Rule("refuse."+strconv.Itoa(i), rule, false))
	}
	if s.TimeLayout != "" {
		_, err := scalar.NewParser(format.ReadOptions{TimeLayout: s.TimeLayout, Timezone: file.settings.Timezone})
		for _, mistake := range config.Mistakes(err) {
			if mistake.Setting == "time_layout" {
				f.Note(&mistake)
			}
		}
		f.layout = len(file.layouts)
		file.layouts = append(file.layouts, s.TimeLayout)
	}
	f.unusual = len(f.absent) > 0 || s.ImpliedPoint || f.IsKey() || f.IsPadding()
	f.Verbatim = f.Type == udr.StringType && !f.emptyIsAbsent && !f.unusual && len(f.rules) == 0
	f.number = len(file.fields)
	file.fields = append(file.fields, f)
}

func (f *Field) checkSettingsFitType() {
	s := f.settings
	_, fixedScale := f.Item.Scale()
	single := scalar.Fits(f.Type)
	for _, need := range []struct {
		setting   string
		set, fits bool
		what      string
	}{
		{"value", f.IsKey(), single && !f.Optional, "a single value that is not optional"},
		{"default", s.Default != nil, single && !f.IsPadding(), "a single value"},
		{"absent", len(s.Absent) > 0, single && f.Optional, "an optional single value, such as int?"},
		{"keep_empty", s.KeepEmpty, f.Type == udr.StringType && f.Optional, "a string?"},
		{"time_layout", s.TimeLayout != "", f.Item == udr.TimeType, "a time"},
		{"implied_point", s.ImpliedPoint, fixedScale, "a decimal with its places, such as decimal(2)"},
		{"match", s.Match != nil, f.Item == udr.StringType, "a string"},
		{"refuse", s.Refuse != nil, f.Item == udr.StringType, "a string"},
		{"digits", s.Digits != 0, f.Item == udr.IntType, "an int"},
		{"counts", len(s.Counts) > 0, f.Type == udr.IntType && s.Sums == "", "an int with no sums"},
		{"sums", s.Sums != "", isExact(f.Type), "an int or a decimal"},
		{"where", len(s.Where) > 0, f.isTotal(), "a field that has counts or sums"},
		{"modulo", s.Modulo != 0, f.isTotal(), "a field that has counts or sums"},
		{"fill", s.Fill == "now", f.Type == udr.TimeType, "a time, if it is now"},
		{"fill", s.Fill == "sequence", f.Type == udr.IntType && !f.IsKey(), "an int, if it is sequence"},
	} {
		if need.set && !need.fits {
			f.Mistakef(need.setting, "%s is only for %s", need.setting, need.what)
		}
	}
	if s.Digits < 0 || s.Digits > maxDigits {
		f.Mistakef("digits", "expected 1 to %d digits, not %d", maxDigits, s.Digits)
	}
}

func isExact(t *udr.Type) bool { return t.Kind() == udr.KindInt || t.Kind() == udr.KindDecimal }

// compileConstants reads the values in the field's settings, which are written as in the file.
func (f *Field) compileConstants(values *Values) {
	parse := func(setting, text string) udr.Value {
		value, err := values.Parse(f, text)
		if err != nil {
			f.Mistakef(setting, "%v", err)
		}
		return value
	}
	var allowed []udr.Value
	for _, text := range f.settings.Value {
		allowed = append(allowed, parse("value", text))
	}
	f.values = allowed
	if f.settings.Default != nil {
		f.fallback = parse("default", *f.settings.Default)
	} else if f.IsKey() {
		f.fallback = allowed[0]
	}
}

// KeyedSettings are the settings of a field that a file gives by name.
type KeyedSettings struct {
	FieldSettings `yaml:",inline"`

	Key string `yaml:"key" doc:"The field's name in the file, if it differs in more than case, spaces, _ and -."`
}

// Keys finds fields by their names in a file. The zero Keys is empty and ready to use.
type Keys struct {
	// Fields and Names are in the order in which they were added.
	Fields []*Field
	Names  []string

	once   sync.Once
	finder format.FieldFinder
}

// Add gives f a key or, if that is empty, its own name for one.
func (k *Keys) Add(f *Field, key string) {
	key = cmp.Or(key, f.Name)
	if slices.Contains(k.Names, key) {
		f.Mistakef("key", "another field has the key %q", key)
	}
	k.Fields, k.Names = append(k.Fields, f), append(k.Names, key)
}

// Find returns the position of the field with a key, as [format.FieldFinder] does. Call
// it only once the file has compiled.
func (k *Keys) Find(key string) (int, bool) {
	k.once.Do(func() {
		fields := make([]udr.Field, len(k.Names))
		for i, name := range k.Names {
			fields[i] = udr.Field{Name: name, Type: udr.StringType}
		}
		keys, _ := udr.RecordType("", fields...) // compiling has refused what this would
		k.finder = format.NewFieldFinder(keys)
	})
	return k.finder.Find(key)
}
