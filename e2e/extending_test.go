package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir/weir/e2e/scenario"
)

const tutorialDir = "../docs/extending"

func mustRead(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestTheTutorialShowsAllOfItsModule(t *testing.T) {
	tutorial := mustRead(t, "../docs/build/extending.md")
	files, _ := filepath.Glob(filepath.Join(tutorialDir, "*.go")) // the pattern is valid
	files = append(files, filepath.Join(tutorialDir, "meters", "workflow.yaml"))
	preamble := regexp.MustCompile(`(?s)^package main\n\nimport \(.*?\)\n\n`)
	for _, file := range files {
		if code := preamble.ReplaceAllString(mustRead(t, file), ""); !strings.Contains(tutorial, "\n"+code+"```\n") {
			t.Errorf("the tutorial differs from %s", file)
		}
	}
	if blocks := len(regexp.MustCompile("(?m)^```(go|yaml)$").FindAllString(tutorial, -1)); blocks != len(files) {
		t.Errorf("the tutorial has %d blocks of code, and its module %d files", blocks, len(files))
	}
}

// Go itself keeps a module of another name out of weir's internal packages.
func TestLong_ASeparateModuleExtendsWeir(t *testing.T) {
	t.Parallel()
	module := t.TempDir()
	root, err := filepath.Abs("..")
	if err == nil {
		err = os.CopyFS(module, os.DirFS(tutorialDir))
	}
	if err != nil {
		t.Fatal(err)
	}
	// weir's own requirements stand in for go mod tidy, which would need the network.
	const weir = "github.com/weir/weir"
	own := strings.Replace(mustRead(t, "../go.mod"), weir, "example.com/meters", 1) + fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", weir, root)
	for name, content := range map[string]string{"go.mod": own, "go.sum": mustRead(t, "../go.sum")} {
		if err := os.WriteFile(filepath.Join(module, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range [][]string{{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(module, "bin", "meters")}, {"test", "-vet=off"}} {
		command := exec.Command("go", args...)
		command.Dir, command.Env = module, append(os.Environ(), "GOWORK=off")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/extending", Cmds: scenario.Commands, Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", filepath.Join(module, "bin")+string(os.PathListSeparator)+env.Getenv("PATH"))
		return scenario.CopyExample(env, filepath.Join(tutorialDir, "meters"))
	}})
}
