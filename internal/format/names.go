package format

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/pkg/udr"
)

// SameName reports whether two names differ only in case, spaces, underscores and hyphens.
func SameName(a, b string) bool { return bytes.Equal(appendFolded(nil, a), appendFolded(nil, b)) }

func appendFolded(dst []byte, name string) []byte {
	for _, c := range name {
		if c != '_' && c != '-' && !unicode.IsSpace(c) {
			dst = utf8.AppendRune(dst, unicode.ToLower(c))
		}
	}
	return dst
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
		name := string(appendFolded(nil, field.Name))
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
	var room [64]byte // so that most names need no allocation
	i, found := f.folded[string(appendFolded(room[:0], name))]
	return i, found && i >= 0
}
