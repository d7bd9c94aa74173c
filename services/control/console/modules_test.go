package console_test

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/services/control/console"
)

// importedModule matches the imports that a browser follows, and those of types in comments.
var importedModule = regexp.MustCompile(`(?:\bfrom |\bimport ?\(?)"(\.[^"]+)"`)

func TestNoModuleImportsItselfThroughOthers(t *testing.T) {
	acyclic := map[string]bool{}
	var visit func(chain []string, module string)
	visit = func(chain []string, module string) {
		if slices.Contains(chain, module) {
			t.Fatalf("an import cycle: %s -> %s", strings.Join(chain, " -> "), module)
		}
		if acyclic[module] {
			return
		}
		source, err := fs.ReadFile(console.Assets, module)
		if err != nil {
			t.Fatalf("imported by %v: %v", chain, err)
		}
		for _, match := range importedModule.FindAllSubmatch(source, -1) {
			visit(append(chain, module), path.Join(path.Dir(module), string(match[1])))
		}
		acyclic[module] = true
	}
	visit(nil, "main.js")
	visit(nil, "login.js")

	// A module that was not reached is unused, or imported in a way that this test cannot see.
	err := fs.WalkDir(console.Assets, ".", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".js" && !acyclic[name] {
			t.Errorf("no page imports %s", name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
