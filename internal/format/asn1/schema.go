package asn1

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
)

// Schema is a set of modules that may import from each other. It resolves only the
// types that are asked for, so a fault in another does no harm. An error that has a
// place in a module is a [*agent.Mistake].
type Schema struct {
	modules   map[string]*module
	instances map[instance]instantiated
	unfilled  []*Body

	depth, resolved int
}

// Source is the text of one or more modules.
type Source struct{ File, Text string }

// extensions end the names of the files that are read from a folder.
var extensions = []string{".asn", ".asn1"}

// Load reads the modules in the given files and folders.
func Load(paths ...string) (*Schema, error) {
	var sources []Source
	for _, path := range paths {
		files, err := moduleFiles(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			sources = append(sources, Source{file, string(text)})
		}
	}
	return Parse(sources...)
}

func moduleFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		if !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(entry.Name()))) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("no file in %s ends in %s", path, strings.Join(extensions, " or "))
	}
	return files, err
}

// Parse reads modules, and reports the first mistake of each source.
func Parse(sources ...Source) (*Schema, error) {
	s := &Schema{modules: map[string]*module{}, instances: map[instance]instantiated{}}
	var mistakes []error
	for _, source := range sources {
		modules, err := parseModules(source.File, source.Text)
		if err != nil {
			mistakes = append(mistakes, err)
			continue
		}
		for _, m := range modules {
			if first := s.modules[m.name.text]; first != nil {
				mistakes = append(mistakes, m.name.mistakef("the module %s is also in %s; give only one version of it", m.name.text, first.name.file))
			}
			s.modules[m.name.text] = m
		}
	}
	return s, errors.Join(mistakes...)
}

// Type resolves the type that is named as Type or Module.Type, and all that it holds.
func (s *Schema) Type(name string) (*Type, error) {
	var found []*assignment
	var qualified, known []string
	for _, moduleName := range slices.Sorted(maps.Keys(s.modules)) {
		for _, a := range s.modules[moduleName].assignments {
			if a.typ == nil || a.parameters != nil {
				continue
			}
			known = append(known, a.name.text)
			if full := moduleName + "." + a.name.text; name == a.name.text || name == full {
				found, qualified = append(found, a), append(qualified, full)
			}
		}
	}
	if len(found) == 0 {
		slices.Sort(known)
		return nil, fmt.Errorf("no module defines the type %q%s", name, suggest.Hint(name, slices.Compact(known)))
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("several modules define %s; write %s", name, strings.Join(qualified, " or "))
	}
	t, err := s.resolve(&syntax{form: referenceForm, at: found[0].name}, &scope{module: found[0].module}, name)
	if err != nil {
		return nil, err
	}
	return t, s.fillAll()
}

// Owner returns the sequence, set or choice that holds the last name of a path such
// as Type.field or Module.Type.field.field, and that name. Lists on the way are entered.
func (s *Schema) Owner(path string) (*Body, string, error) {
	names := strings.Split(path, ".")
	if len(names) > 2 && s.modules[names[0]] != nil && (token{text: names[1]}).isUpper() {
		names = slices.Concat([]string{names[0] + "." + names[1]}, names[2:])
	}
	if len(names) < 2 {
		return nil, "", fmt.Errorf("%q names no field; write Type.field", path)
	}
	t, err := s.Type(names[0])
	if err != nil {
		return nil, "", err
	}
	for i := 1; ; i++ {
		for depth := 0; t.Item != nil && depth < maxNesting; depth++ {
			t = t.Item
		}
		if t.Kind != Sequence && t.Kind != Set && t.Kind != Choice {
			return nil, "", fmt.Errorf("%s has no fields", strings.Join(names[:i], "."))
		}
		if i == len(names)-1 {
			return t.Body, names[i], nil
		}
		if t, err = t.Field(names[i]); err != nil {
			return nil, "", err
		}
	}
}

// Field returns the type of the named component.
func (b *Body) Field(name string) (*Type, error) {
	if i := b.Index(name); i >= 0 {
		return b.Components[i].Type, nil
	}
	return nil, fmt.Errorf("%s has no field %q%s", b.Name, name, suggest.Hint(name, b.ComponentNames()))
}

// Override replaces or adds the component at a path that [Schema.Owner] takes.
// notation is what would follow its name in the module: "[5] INTEGER OPTIONAL".
func (s *Schema) Override(path, notation string) error {
	body, name, err := s.Owner(path)
	if err != nil {
		return err
	}
	tokens, err := scan("", notation)
	if err != nil {
		return withoutPlace(err)
	}
	p := &parser{tokens: tokens}
	written := p.component(token{text: name})
	if !p.atEnd() {
		p.expected("OPTIONAL, DEFAULT or nothing more")
	}
	if p.err != nil {
		return withoutPlace(p.err)
	}
	c, err := s.resolveComponent(body, written)
	if err != nil {
		return withoutPlace(err)
	}
	if c.Type.Kind == Unresolved && c.Type.Warning.File == "" {
		return withoutPlace(c.Type.Warning)
	}
	if i := body.Index(name); i >= 0 {
		body.Components[i] = c
	} else {
		body.Components = append(body.Components, c)
	}
	return withoutPlace(s.fillAll())
}

// withoutPlace drops the place of a mistake that lies in no file.
func withoutPlace(err error) error {
	if mistake, placed := errors.AsType[*agent.Mistake](err); placed && mistake.File == "" {
		return errors.New(mistake.Message)
	}
	return err
}
