package format

import (
	"strings"
	"unicode"

	"github.com/weir/weir/pkg/udr"
)

// SameName reports whether two names differ only in case, spaces, underscores and hyphens.
func SameName(a, b string) bool { return fold(a) == fold(b) }

func fold(name string) string {
	return strings.Map(func(c rune) rune {
		if c == '_' || c == '-' || unicode.IsSpace(c) {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

// FieldFinder finds the fields of a type by the names that files give them.
type FieldFinder struct {
	typ    *udr.Type
	folded map[string]int // -1 if several fields fold alike
}

// NewFieldFinder returns the finder for the record type t.
func NewFieldFinder(t *udr.Type) FieldFinder {
	finder := FieldFinder{t, make(map[string]int, len(t.Fields()))}
	for i, field := range t.Fields() {
		name := fold(field.Name)
		if _, taken := finder.folded[name]; taken {
			i = -1
		}
		finder.folded[name] = i
	}
	return finder
}

// Find returns the position of the field with exactly this name, or else of the
// only one with the [SameName].
func (f FieldFinder) Find(name string) (int, bool) {
	if i, found := f.typ.Index(name); found {
		return i, true
	}
	i, found := f.folded[fold(name)]
	return i, found && i >= 0
}
