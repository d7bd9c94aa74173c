package examples

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"testing"
)

func TestEachExampleIsEmbeddedWholeAndWithoutWhatRunsLeave(t *testing.T) {
	embedded := filesOf(t, Files)
	written := slices.DeleteFunc(filesOf(t, os.DirFS(".")), leftByARun)
	if len(written) == 0 || !slices.Equal(embedded, written) {
		t.Errorf("the patterns embed\n%q\nbut the examples are\n%q", embedded, written)
	}
}

func leftByARun(file string) bool {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if name := path.Base(dir); name == "out" || name == ".weir" {
			return true
		}
	}
	return false
}

// filesOf lists the files in folders, except the hidden ones that editors leave.
func filesOf(t *testing.T, root fs.FS) (files []string) {
	t.Helper()
	err := fs.WalkDir(root, ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path.Dir(file) != "." && entry.Name()[0] != '.' {
			files = append(files, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
