package workflow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

// parse returns the workflow's file as a tree, or nil.
func (l *loader) parse() *config.Value {
	l.Document = config.Document{Name: filepath.Join(l.shownDir, FileName), Expand: l.expand, Resolve: l.resolveSetting}
	config.Resolves(&l.Document, l.findFormat)
	config.Resolves(&l.Document, l.findNotices)
	content, err := os.ReadFile(l.resolve(FileName, ""))
	if pathError, isPath := errors.AsType[*fs.PathError](err); isPath {
		l.Errorf(&config.Value{}, "%v; name a folder that holds a %s, such as examples/rate-calls", pathError.Err, FileName)
		return nil
	}
	return l.Parse(content)
}

// place reports a mistake that an agent or a table found in its settings.
func (l *loader) place(owner string, head *config.Value, places config.Places, m agent.Mistake) {
	m.File = l.shown(m.File)
	l.Place(owner, head, places, m)
}

// shown writes a path within the workflow's folder as the user typed the folder.
func (l *loader) shown(path string) string {
	if inside, err := filepath.Rel(l.source, path); err == nil && filepath.IsLocal(inside) {
		return filepath.Join(l.shownDir, inside)
	}
	return path
}

type loadedFormat struct {
	format.Format
	err error
}

// findFormat returns the format that a setting names. The paths within a format file
// are resolved as if the workflow had named them.
func (l *loader) findFormat(name, base string) (format.Format, error) {
	if !format.IsFile(name) {
		return l.catalog.Formats.Find(name)
	}
	path := l.resolve(name, base)
	loaded, known := l.formats[path]
	if known {
		return loaded.Format, loaded.err
	}
	loaded.Format, loaded.err = l.catalog.Formats.Load(name, func(path string) string { return l.resolveFiles(path, base) })
	if report, invalid := errors.AsType[config.Report](loaded.err); invalid {
		for i := range report {
			report[i].File = l.shown(report[i].File)
		}
	}
	for _, warning := range loaded.Warnings {
		warning.File = l.shown(warning.File)
		l.Report = append(l.Report, warning)
	}
	if l.formats == nil {
		l.formats = map[string]loadedFormat{}
	}
	l.formats[path] = loaded
	return loaded.Format, loaded.err
}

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
