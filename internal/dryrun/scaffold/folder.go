package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/examples"
)

// Examples returns the names of those that the binary holds.
func Examples() []string {
	names, _ := fs.Glob(examples.Files, "*") // the pattern is valid
	return names
}

// Example returns the files of one, by their paths in its folder.
func Example(name string) (map[string][]byte, error) {
	if names := Examples(); !slices.Contains(names, name) {
		return nil, fmt.Errorf("unknown example %q; choose from %s", name, strings.Join(names, ", "))
	}
	files := map[string][]byte{}
	err := fs.WalkDir(examples.Files, name, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files[strings.TrimPrefix(path, name+"/")], err = examples.Files.ReadFile(path)
		return err
	})
	return files, err
}

// Write puts files into a folder, or none of them if any is there already.
func Write(dir string, files map[string][]byte) error {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s is in the way", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// They are complete, so the first run need not wait for them to settle.
	settled := time.Now().Add(-time.Minute)
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, files[name], 0o666); err != nil {
			return err
		}
		if err := os.Chtimes(path, settled, settled); err != nil {
			return err
		}
	}
	return nil
}

var globSigns = regexp.MustCompile(`[*?[\\]`)

// Literal returns a pattern that matches only a name.
func Literal(name string) string { return globSigns.ReplaceAllString(name, `\$0`) }
