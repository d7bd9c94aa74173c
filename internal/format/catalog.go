package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
)

// Kind is one sort of format file.
type Kind struct {
	// Name is the value of a format file's kind.
	Name          string
	NewDefinition func() Definition
}

// Definition is what a format file says: a pointer to a struct that package settings fills.
type Definition interface {
	// Compile checks the definition, and makes it a format of the given name. Its
	// errors are [*agent.Mistake]s, joined, with settings such as
	// "records.call.fields.amount.width". It is called even if some settings could not
	// be read, so that all mistakes are found at once, and must accept any values.
	Compile(name string) (Format, error)
}

// Catalog is the built-in formats, and the kinds of format file.
type Catalog struct {
	Formats []Format
	Kinds   []Kind
}

// IsFile reports whether name is the path of a format file, and not a built-in name.
func IsFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

// Find returns a built-in format. If none has the name, it returns an error together
// with the closest format, or else the zero Format, so that checking can go on.
func (c Catalog) Find(name string) (Format, error) {
	byName := make(map[string]Format, len(c.Formats))
	names := make([]string, len(c.Formats))
	for i, f := range c.Formats {
		byName[f.Name], names[i] = f, f.Name
	}
	if f, found := byName[name]; found {
		return f, nil
	}
	closest, near := suggest.Closest(name, names)
	hint := suggest.Hint(name, names)
	if !near {
		hint += ", or name a format file that ends in .yaml"
	}
	return byName[closest], fmt.Errorf("unknown format %q%s", name, hint)
}

// Open returns a built-in format, or that of a file whose path starts from the shell's folder.
func (c Catalog) Open(name string) (Format, error) {
	if IsFile(name) {
		return c.Load(name, filepath.Clean)
	}
	return c.Find(name)
}

// Load compiles a format file. resolve says where a path leads that starts from the
// same folder as this one. The mistakes in the file are a [config.Report].
func (c Catalog) Load(path string, resolve func(path string) string) (Format, error) {
	document := &config.Document{Name: resolve(path), Resolve: func(inner, _ string) string {
		if !filepath.IsAbs(inner) {
			inner = filepath.Join(filepath.Dir(path), inner)
		}
		return resolve(inner)
	}}
	content, err := os.ReadFile(document.Name)
	if pathError, isPath := errors.AsType[*fs.PathError](err); isPath {
		return Format{}, fmt.Errorf("cannot read the format file %s: %w", path, pathError.Err)
	}
	return c.compile(document, content)
}

// Parse compiles the content of a format file that names no other file.
func (c Catalog) Parse(name string, content []byte) (Format, error) {
	return c.compile(&config.Document{Name: name, Resolve: func(path, _ string) string { return path }}, content)
}

func (c Catalog) compile(document *config.Document, content []byte) (Format, error) {
	var compiled Format
	root := document.Parse(content)
	if kind := c.kindOf(document, root); kind != nil {
		definition := kind.NewDefinition()
		places := document.Fill("", root, root, definition, "kind", "trace", "personal")
		name := strings.TrimSuffix(filepath.Base(document.Name), filepath.Ext(document.Name))
		var err error
		compiled, err = definition.Compile(name)
		compiled.Name = name
		compiled.Extension = cmp.Or(compiled.Extension, kind.Name)
		for _, mistake := range config.Mistakes(err) {
			document.Place("", root, places, mistake)
		}
		readTraceKey(document, root, &compiled)
		readPersonal(document, root, &compiled)
	}
	if len(document.Report) > 0 {
		document.Report.Finish(filepath.Base(document.Name))
		return Format{}, document.Report
	}
	return compiled, nil
}

func readTraceKey(document *config.Document, root *config.Value, f *Format) {
	trace := root.Get("trace")
	if trace == nil || len(document.Report) > 0 || !document.Expect(trace, config.Scalar) {
		return
	}
	name := trace.Text
	f.TraceKey = func() string { return name }
	var fields []string
	for _, route := range f.OwnRoutes() {
		if _, err := route.Type.Path(name); err == nil {
			return
		}
		fields = append(fields, route.Type.FieldNames()...)
	}
	document.Errorf(trace, "trace: no record has a field %q%s", name, suggest.Hint(name, fields))
}

// kindOf returns the kind that is named or, after reporting a misspelling, meant.
func (c Catalog) kindOf(document *config.Document, root *config.Value) *Kind {
	if root == nil || !document.Expect(root, config.Mapping) {
		return nil
	}
	names := make([]string, len(c.Kinds))
	for i, kind := range c.Kinds {
		names[i] = kind.Name
	}
	written := root.Get("kind")
	if written == nil {
		document.Errorf(root, "a format file needs a kind%s", suggest.Hint("", names))
		return nil
	}
	name := written.Text
	if !slices.Contains(names, name) {
		document.Errorf(written, "unknown kind %q%s", name, suggest.Hint(name, names))
		name, _ = suggest.Closest(name, names)
	}
	if i := slices.Index(names, name); i >= 0 {
		return &c.Kinds[i]
	}
	return nil
}

// Schema returns the JSON Schema of the catalog's kinds of format file, for editors.
func (c Catalog) Schema() ([]byte, error) {
	kinds := &jsonschema.Schema{Description: "How the file's rows are written."}
	root := &jsonschema.Schema{
		Version: jsonschema.Version, Title: "A format file of weir", Type: "object",
		Properties: jsonschema.NewProperties(), Required: []string{"kind"}, Definitions: jsonschema.Definitions{},
	}
	root.Properties.Set("kind", kinds)
	for _, kind := range c.Kinds {
		kinds.Enum = append(kinds.Enum, kind.Name)
		isKind := &jsonschema.Schema{Properties: jsonschema.NewProperties(), Required: root.Required}
		isKind.Properties.Set("kind", &jsonschema.Schema{Const: kind.Name})
		definition := config.Describe(kind.NewDefinition(), root.Definitions)
		definition.Properties.Set("kind", jsonschema.TrueSchema)
		definition.Properties.Set("trace", &jsonschema.Schema{Type: "string", Description: "The field by which weir trace finds the records."})
		definition.Properties.Set("personal", &jsonschema.Schema{
			Type: "array", Items: &jsonschema.Schema{Type: "string"}, Description: "The names of the fields that viewers may not see.",
		})
		root.AllOf = append(root.AllOf, &jsonschema.Schema{If: isKind, Then: definition})
	}
	schema, err := json.MarshalIndent(root, "", " ")
	return append(schema, '\n'), err
}
