package records

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/pattern"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// File is the record types of a format file. A kind adds each with its fields, and
// then calls Format. From then on goroutines may share it.
type File struct {
	Place
	Records []*Record

	name     string
	settings FileSettings
	layouts  []string // the first stands for the file's own
	fields   []*Field

	header, trailer *Record
	// candidates is what a row may be, in the order in which to try.
	candidates []*Record
	totals     []*total
	// nested means that the meaning of some rows depends on a row above, beside the header.
	nested bool
}

// Record is a compiled record type.
type Record struct {
	Group
	// Number is the type's position in the file's Records.
	Number int
	Role   Role
	// Keys are the fields that tell its rows from others.
	Keys []*Field

	settings RecordSettings
	carried  []carriedField
	children []*Record // that carry its fields
	// ends is the parent whose group this trailer ends, and endedBy the reverse.
	ends, endedBy *Record
}

// carriedField is a field that takes its value from the latest row of another type.
type carriedField struct {
	from        *Record
	source, own int
}

// NewFile starts to compile the format of that name.
func NewFile(name string, s FileSettings) *File {
	return &File{Place: Place{compilation: &compilation{patterns: map[string]*pattern.Pattern{}}}, name: name, settings: s, layouts: []string{""}}
}

// Add starts the next record type.
func (file *File) Add(name string, s RecordSettings) *Record {
	r := &Record{Group: Group{Place: file.Within("records." + name), Name: name, file: file}, Number: len(file.Records), Role: s.Role, settings: s}
	for _, entry := range s.Carry {
		from := file.find(r.Place, "carry."+entry.Key, entry.Key)
		if from == nil {
			continue
		}
		if from.Role == Trailer || r.Role == Header {
			r.Mistakef("carry."+entry.Key, "nothing is carried from a trailer, or to a header")
		}
		from.children = append(from.children, r)
		file.nested = file.nested || from.Role != Header
		for i, field := range entry.Value {
			r.carry(from, field, "carry."+entry.Key+"."+strconv.Itoa(i))
		}
	}
	file.Records = append(file.Records, r)
	return r
}

func (r *Record) carry(from *Record, name, setting string) {
	source, found := from.find(r.Place, setting, name)
	if !found {
		return
	}
	if !scalar.Fits(from.declared[source].Type) {
		r.Mistakef(setting, "only a single value can be carried, and %s is a %s", name, from.declared[source].Type.Kind())
	}
	r.carried = append(r.carried, carriedField{from, source, r.declare(r.Place, setting, from.declared[source])})
}

// find returns the record type that a setting names, or notes a mistake.
func (file *File) find(at Place, setting, name string) *Record {
	names := make([]string, len(file.Records))
	for i, r := range file.Records {
		names[i] = r.Name
		if r.Name == name {
			return r
		}
	}
	at.Mistakef(setting, "there is no record type %q before this point%s", name, suggest.Hint(name, names))
	return nil
}

// finish checks the record types against each other, and returns all the mistakes.
func (file *File) finish() error {
	_, err := scalar.NewParser(file.readOptions())
	file.Note(err)
	if len(file.mistakes) == 0 {
		values, _ := file.newValues(format.ReadOptions{}) // each layout has been checked
		for _, f := range file.fields {
			f.compileConstants(values)
		}
	}
	for _, r := range file.Records {
		r.complete()
		r.Keys = slices.DeleteFunc(slices.Clone(r.Fields), func(f *Field) bool { return !f.IsKey() })
		if len(r.Fields) == 0 {
			r.Mistakef("fields", "%s needs fields", r.Name)
		}
		file.assignRole(r)
		file.compileTotals(r)
	}
	file.orderCandidates()
	file.checkRoutes()
	return errors.Join(file.mistakes...)
}

func (file *File) assignRole(r *Record) {
	takeOnly := func(holder **Record, role string) {
		if *holder != nil {
			r.Mistakef("role", "%s is the %s already; a row that starts a group is a parent, and a trailer names its parent in of", (*holder).Name, role)
		}
		*holder = r
	}
	if r.settings.Optional && (r.Role != Header || len(r.Keys) == 0) {
		r.Mistakef("optional", "only a header that has a field with a value can be optional")
	}
	switch {
	case r.Role != Trailer && r.settings.Of != "":
		r.Mistakef("of", "only a trailer ends a group; add role: trailer")
	case r.Role == Header:
		takeOnly(&file.header, "header")
	case r.Role == Trailer && r.settings.Of == "":
		takeOnly(&file.trailer, "trailer")
	case r.Role == Trailer:
		r.ends = file.find(r.Place, "of", r.settings.Of)
		if r.ends != nil && r.ends.Role != Parent {
			r.Mistakef("of", "%s is no parent; leave out of for the trailer of the file", r.ends.Name)
		} else if r.ends != nil {
			takeOnly(&r.ends.endedBy, "trailer of "+r.ends.Name)
		}
	case r.Role == Parent:
		file.nested = true
	}
	for _, f := range r.Fields {
		if f.settings.Fill == "sequence" && r != file.header && r != file.trailer {
			f.Mistakef("fill", "only the header and the trailer of a file can hold its sequence number")
		}
	}
}

// orderCandidates puts the type with no keys last. A header with none is the first row.
func (file *File) orderCandidates() {
	var other *Record
	for _, r := range file.Records {
		switch {
		case len(r.Keys) > 0:
			file.candidates = append(file.candidates, r)
		case r.Role == Header:
		case r.Role != Data || other != nil:
			r.Mistakef("", "nothing tells the rows of %s from others; give one of its fields a value", r.Name)
		default:
			other = r
		}
	}
	if other != nil {
		file.candidates = append(file.candidates, other)
	}
}

func (file *File) checkRoutes() {
	var taken []string
	for _, r := range file.Records {
		if r.settings.Route != "" && (r.Role != Data || len(taken) == 0) {
			r.Mistakef("route", "only the types of data after the first have a route to name")
		}
		if r.Role != Data {
			continue
		}
		if slices.Contains(taken, file.routeOf(r)) {
			r.Mistakef("route", "another type takes the route %s; set route", file.routeOf(r))
		}
		taken = append(taken, file.routeOf(r))
	}
	if len(taken) == 0 {
		file.Mistakef("records", "a format needs a record type whose role is data")
	}
}

// Main returns the first type of data, or nil.
func (file *File) Main() *Record {
	if i := slices.IndexFunc(file.Records, func(r *Record) bool { return r.Role == Data }); i >= 0 {
		return file.Records[i]
	}
	return nil
}

func (file *File) routeOf(r *Record) string {
	if r == file.Main() {
		return agent.MainRoute
	}
	return cmp.Or(r.settings.Route, r.Name)
}

// Syntax is how a kind writes the rows of one format.
type Syntax struct {
	// Extension is that of written files, unless the definition names another.
	Extension string
	// Goal decides what is unwrapped for its reader. It is set if that reads text.
	Goal wrapping.Goal
	// NewOpener and NewWriter return the mistakes in the options, beside those that write values.
	NewOpener func(format.ReadOptions) (Opener, error)
	NewWriter func(format.WriteOptions) (Writer, error)
}

// Format finishes the file, and returns its format or its mistakes.
func (file *File) Format(syntax Syntax) (format.Format, error) {
	if err := file.finish(); err != nil {
		return format.Format{}, err
	}
	return format.Format{
		Name: file.name, Extension: cmp.Or(file.settings.Extension, syntax.Extension), Goal: syntax.Goal,
		NewDecoder: func(t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
			return file.newDecoder(syntax, t, options)
		},
		NewEncoder: func(t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
			return file.newEncoder(syntax, t, options)
		},
	}, nil
}
