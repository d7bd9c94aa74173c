package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir/weir/e2e/scenario"
)

// TestLong_NestedFormats runs the scenarios of BER and XML, each with its own copy of their examples.
func TestLong_NestedFormats(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/nested", Cmds: scenario.Commands, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			for _, name := range []string{"roaming", "wells"} {
				if err := copyExample(filepath.Join("../examples", name), filepath.Join(env.WorkDir, name)); err != nil {
					return err
				}
			}
			return scenario.Age(env.WorkDir)
		},
	})
}

// copyExample leaves out what a run in place has left behind.
func copyExample(from, to string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(filepath.Join(to, "out")), os.RemoveAll(filepath.Join(to, ".weir")))
}
