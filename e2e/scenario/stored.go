package scenario

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var keep = flag.String("keep", "", "keep the new backup in testdata/stored under this name, as the fixture of a new format")

// Stored makes a backup of a stack that has been used, and checks that it opens whole in
// a new stack, as does each backup in testdata/stored, of which there is one per format.
func Stored(t *testing.T, newStack func(*testing.T) Stack, bin string) {
	used, backup := newStack(t), filepath.Join(t.TempDir(), "new")
	Run(t, "store", used, bin)
	err := used.Offline("backup", backup)
	if err == nil && *keep != "" {
		err = os.CopyFS(filepath.Join("testdata", "stored", *keep), os.DirFS(backup))
	}
	kept, _ := filepath.Glob(filepath.Join("testdata", "stored", "*"))
	if err != nil || len(kept) == 0 {
		t.Fatalf("%d backups are kept; the new one: %v", len(kept), err)
	}
	for _, dir := range append(kept, backup) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			stack := newStack(t)
			dir, err := filepath.Abs(dir)
			if err == nil {
				err = stack.Offline("restore", dir)
			}
			if err != nil {
				t.Fatal(err)
			}
			Run(t, "stored", stack, bin)
		})
	}
}
