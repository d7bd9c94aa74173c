package records

import (
	"cmp"
	"slices"
	"sync"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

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
