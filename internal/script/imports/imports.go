// Package imports reads the shared files that a script imports. It knows no more of the
// language than its import declarations, and nothing of workflows.
package imports

import (
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	extension = ".weir"
	// PackageClause is what go/parser needs and a script lacks.
	PackageClause = "package script;"
)

// IsScript reports whether a file may import and be imported. Its name tells, so that
// whoever copies a workflow can find the imports without knowing its agents.
func IsScript(path string) bool { return filepath.Ext(path) == extension }

// File is a script, or a file that it imports.
type File struct {
	Path string
	// Text has no byte order mark.
	Text     string
	Mistakes []Mistake
}

// Mistake is an import that cannot be followed.
type Mistake struct {
	// Offset is its place in the Text.
	Offset  int
	Message string
}

// Follow returns all that a script imports, each file once and before those that import it, and last the script.
func Follow(path, text string) []File {
	var w walk
	w.visit(filepath.Clean(path), text)
	return w.done
}

// Read is [Follow] for a script that has not been read yet. One that cannot be has no files.
func Read(path string) []File {
	text, err := readFile(path)
	if err != nil {
		return nil
	}
	return Follow(path, text)
}

// Text returns that of the files which a script imports, one after another.
func Text(path string) string {
	if !IsScript(path) {
		return ""
	}
	var text strings.Builder
	files := Read(path)
	for _, f := range files[:max(len(files)-1, 0)] {
		text.WriteString(f.Text + "\n")
	}
	return text.String()
}

type walk struct {
	// open holds the paths from the script to the file at hand.
	open []string
	done []File
}

func (w *walk) visit(path, text string) {
	f := File{Path: path, Text: strings.TrimPrefix(text, "\ufeff")}
	w.open = append(w.open, path)
	// The compiler reports what is wrong with the syntax.
	tree, _ := parser.ParseFile(token.NewFileSet(), "", PackageClause+f.Text, parser.ImportsOnly|parser.SkipObjectResolution)
	for _, spec := range tree.Imports {
		name, err := strconv.Unquote(spec.Path.Value)
		switch {
		case err != nil:
			continue
		case spec.Name != nil:
			err = errors.New("an import takes no name, since the file's names become the script's own")
		default:
			err = w.follow(path, name)
		}
		if err != nil {
			f.Mistakes = append(f.Mistakes, Mistake{int(spec.Pos()-tree.FileStart) - len(PackageClause), err.Error()})
		}
	}
	w.open = w.open[:len(w.open)-1]
	w.done = append(w.done, f)
}

func (w *walk) follow(from, name string) error {
	path := filepath.Join(filepath.Dir(from), name)
	switch {
	case !IsScript(name):
		return fmt.Errorf(`scripts have no imports but of their own files, as in import "prices%s": every other function is built in`, extension)
	case !IsScript(from):
		return fmt.Errorf("only a file whose name ends in %s can import another; rename this one", extension)
	case filepath.IsAbs(name):
		return errors.New("a deploy cannot take along a file with an absolute path; write the path from this file's folder")
	case slices.Contains(w.open, path):
		return fmt.Errorf("the imports form a cycle, %s; remove one of them", w.cycle(path))
	case slices.ContainsFunc(w.done, func(f File) bool { return f.Path == path }):
		return nil
	}
	text, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no file %s; its path starts from this file's folder", name)
	}
	if err != nil {
		return fmt.Errorf("cannot import %s: %w", name, err)
	}
	w.visit(path, text)
	return nil
}

func (w *walk) cycle(path string) (text string) {
	for _, open := range w.open[slices.Index(w.open, path):] {
		text += filepath.Base(open) + " → "
	}
	return text + filepath.Base(path)
}

func readFile(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() { // a pipe would never end
		return "", errors.New("it is not a regular file")
	}
	text, err := os.ReadFile(path)
	return string(text), err
}
