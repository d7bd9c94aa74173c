package workflow

import (
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/script/imports"
)

// resolveSetting is resolve for the path in a setting. If that is a script, what it imports goes
// where it goes: among the Files, even from outside the folder, or else among those Outside.
func (l *loader) resolveSetting(path, base string) string {
	resolved := l.resolve(path, base)
	if !imports.IsScript(resolved) {
		return resolved
	}
	isOwn := base == "" && filepath.IsLocal(path) && resolved == filepath.Join(l.source, path)
	for _, f := range imports.Read(resolved) {
		name, err := filepath.Rel(l.source, f.Path)
		switch {
		case f.Path == resolved:
		case !isOwn || err != nil:
			l.outside(f.Path)
		case !slices.Contains(l.workflow.Files, name):
			l.workflow.Files = append(l.workflow.Files, name)
		}
	}
	return resolved
}
