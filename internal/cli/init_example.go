package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/examples"
	"github.com/weir/weir/internal/workflow"
)

func exampleNames() (names []string) {
	folders, _ := examples.Files.ReadDir(".") // it is in memory
	for _, folder := range folders {
		names = append(names, folder.Name())
	}
	return names
}

func (a *app) initExample(name, dir string) error {
	if names := exampleNames(); !slices.Contains(names, name) {
		return misuse{fmt.Errorf("unknown example %q; choose from %s", name, strings.Join(names, ", "))}
	}
	files := map[string][]byte{}
	err := fs.WalkDir(examples.Files, name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[filepath.Join(dir, strings.TrimPrefix(path, name))], err = examples.Files.ReadFile(path)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := writeNew(files); err != nil {
		return err
	}
	// The samples are complete, so the first run need not wait for them to settle.
	settled := time.Now().Add(-time.Minute)
	for path := range files {
		if err := os.Chtimes(path, settled, settled); err != nil {
			return err
		}
	}
	next := "weir run " + shellWord(dir)
	if system := filepath.Join(dir, ownSystemFile); files[system] != nil {
		next += " --system " + shellWord(system)
	}
	return a.say(nil, "Wrote the example. Read %s, and then try:\n  %s", filepath.Join(dir, workflow.FileName), next)
}
