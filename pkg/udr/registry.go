package udr

import (
	"fmt"
	"maps"
	"slices"
)

// Registry finds record types by name. The zero Registry is empty and ready to use.
type Registry struct {
	types map[string]*Type
}

// Add registers the record types in t, at any depth. Adding a type again changes
// nothing; another type under the same name is an error.
func (r *Registry) Add(t *Type) error {
	if t.elem != nil {
		return r.Add(t.elem)
	}
	known, taken := r.types[t.name]
	if t.kind != KindRecord || known == t {
		return nil
	}
	if taken {
		return fmt.Errorf("two different types are named %s", t.name)
	}
	if r.types == nil {
		r.types = map[string]*Type{}
	}
	r.types[t.name] = t
	for _, field := range t.fields {
		if err := r.Add(field.Type); err != nil {
			return err
		}
	}
	return nil
}

// Find returns the record type with the given name.
func (r *Registry) Find(name string) (*Type, bool) {
	t, found := r.types[name]
	return t, found
}

// Names returns the names of all types, sorted.
func (r *Registry) Names() []string { return slices.Sorted(maps.Keys(r.types)) }
