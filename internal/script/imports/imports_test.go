package imports

import (
	"path/filepath"
	"testing"
)

func FuzzMistakesLieWithinTheScript(f *testing.F) {
	f.Add("\ufeffimport (\n\"a.weir\"\nb \"os\"\n)\nfunc f() {}")
	f.Add("import \"")
	path := filepath.Join(f.TempDir(), "rate.weir")
	f.Fuzz(func(t *testing.T, text string) {
		files := Follow(path, text)
		own := files[len(files)-1]
		for _, m := range own.Mistakes {
			if own.Path != path || m.Offset < 0 || m.Offset >= len(own.Text) {
				t.Errorf("%s has %v", own.Path, m)
			}
		}
	})
}
