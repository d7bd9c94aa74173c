// Package e2e tests the weir program from outside, as its users meet it. The scenarios
// in testdata read like a terminal; the tests in Go kill, starve and interrupt it.
//
// This folder is a module of its own. go test cannot see a change to the examples or the docs
// from here, so give it -count=1:
//
//	go test -C e2e -count=1 -run TestScenarios/a_growing_file
//	go test -C e2e -count=1 -tags cluster ./cluster -run TestRenamingInACluster
package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir/weir/deploy/local/testbuild"
	"github.com/weir/weir/e2e/ownagents"
	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/pkg/weir"
)

const exampleDir = "../examples/rate-calls"

// bin is the folder of the weir program.
var bin string

func TestMain(m *testing.M) {
	// Linking weir in also makes any change to it void go test's cached results.
	testscript.Main(withWeir{m}, map[string]func(){"weir-with-own-agents": func() { weir.Main(ownagents.All...) }})
}

// withWeir runs the tests with a fresh build of weir on the PATH.
type withWeir struct{ *testing.M }

func (m withWeir) Run() int {
	if err := install(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.M.Run()
}

func install() error {
	program, err := testbuild.Weir()
	if err != nil {
		return err
	}
	bin = filepath.Dir(program)
	// By default a race build sleeps a second at its exit, and keeps quiet if it is killed.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1"); err != nil {
		return err
	}
	return os.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestScenarios(t *testing.T) { runScenarios(t, "testdata", exampleDir) }

func TestLong_Scenarios(t *testing.T) { runScenarios(t, "testdata/long", exampleDir) }

func TestSettlement(t *testing.T) { runScenarios(t, "testdata/settlement", "../examples/settlement") }

func TestLong_Rerates(t *testing.T) { runScenarios(t, "testdata/rerate", "testdata/rerate/usage") }

func TestLong_Gaps(t *testing.T) { runScenarios(t, "testdata/gaps", exampleDir) }

func TestLong_Decks(t *testing.T) { runScenarios(t, "testdata/decks", "testdata/decks/carrier") }

// runScenarios runs each file of dir in a folder of its own. That holds the scenario's
// files and a copy of an example, all of them settled.
func runScenarios(t *testing.T, dir string, example string) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: dir, Cmds: commands(), RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TOMORROW", time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly))
			return scenario.CopyExample(env, example)
		},
	})
}
