package workflow

import (
	"os"
	"path/filepath"
	"slices"
)

// resolve returns the absolute form of a path that starts from base or, if that is
// empty, from the workflow's folder. A file in that folder becomes one of its Files.
func (l *loader) resolve(path, base string) string {
	switch {
	case filepath.IsAbs(path):
		return l.outside(filepath.Clean(path))
	case base != "":
		return l.outside(filepath.Join(base, path))
	}
	own := filepath.Join(l.source, path)
	if info, err := os.Stat(own); err != nil || !info.Mode().IsRegular() || !filepath.IsLocal(path) {
		return l.outside(filepath.Join(l.workflow.Dir, path))
	}
	path = filepath.Clean(path)
	if !slices.Contains(l.workflow.Files, path) {
		l.workflow.Files = append(l.workflow.Files, path)
	}
	return own
}

func (l *loader) outside(path string) string {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		l.workflow.Outside = append(l.workflow.Outside, path)
	}
	return path
}

// resolveFiles is resolve for a path that, if it is a folder, stands for the files in it.
func (l *loader) resolveFiles(path, base string) string {
	entries, err := os.ReadDir(filepath.Join(l.source, path))
	if err != nil || base != "" || !filepath.IsLocal(path) {
		return l.resolve(path, base)
	}
	for _, entry := range entries {
		l.resolve(filepath.Join(path, entry.Name()), "")
	}
	return filepath.Join(l.source, path)
}
