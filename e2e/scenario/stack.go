// Package scenario is what the scripts of the end-to-end tests can type, and the
// scripts that both stacks must pass.
package scenario

import (
	"embed"
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir/weir/deploy/local"
)

//go:embed *.txtar
var scripts embed.FS

// Stack is weir's services, on one machine or as a cluster.
type Stack interface {
	// Boot kills the services, if they run, and starts them with further NAME=VALUE
	// settings. It returns the URL of the API, and the token.
	Boot(env ...string) (server, token string, err error)
	// Log returns all that they have logged.
	Log() string
	// Offline stops the services, and runs weir backup or weir restore on what they keep.
	Offline(verb, dir string) error
}

// Run runs one of this package's scripts to its end, with the weir program in bin.
func Run(t *testing.T, name string, stack Stack, bin string) {
	script := filepath.Join(t.TempDir(), name+".txtar")
	content, err := scripts.ReadFile(name + ".txtar")
	if err := errors.Join(err, os.WriteFile(script, content, 0o666)); err != nil {
		t.Fatal(err)
	}
	if !t.Run("script", func(t *testing.T) { run(t, script, stack, bin) }) {
		t.FailNow()
	}
}

func run(t *testing.T, script string, stack Stack, bin string) {
	commands := maps.Clone(Commands)
	commands["boot"] = define("HOST (the services' execution name)", 1, func(ts *testscript.TestScript, args []string) {
		server, token, err := stack.Boot("WEIR_NAME="+args[0], "WEIR_SYSTEM="+ts.MkAbs("system.yaml"), "HOOK_SECRET="+secret, "WRONG_SECRET=wrong-"+secret)
		ts.Check(err)
		ts.Setenv("WEIR_SERVER", server)
		ts.Setenv("WEIR_TOKEN", token)
	})
	commands["logs"] = define("(prints them)", 0, func(ts *testscript.TestScript, _ []string) {
		_, err := ts.Stdout().Write([]byte(stack.Log()))
		ts.Check(err)
	})
	testscript.Run(t, testscript.Params{Files: []string{script}, Cmds: commands, Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
		mail, err := startMail(t, filepath.Join(env.WorkDir, "mail.log"))
		if err != nil {
			return err
		}
		file := filepath.Join(env.WorkDir, "system.yaml")
		system, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		addresses := strings.NewReplacer("WEBHOOK", startWebhook(t, filepath.Join(env.WorkDir, "hook.log")), "MAIL", mail)
		if err := os.WriteFile(file, []byte(addresses.Replace(string(system))), 0o666); err != nil {
			return err
		}
		root, err := local.Root()
		if err != nil {
			return err
		}
		return CopyExample(env, filepath.Join(root, "examples", "rate-calls"))
	}})
}

// CopyExample gives a script a copy of an example, and lets all its files look settled.
func CopyExample(env *testscript.Env, example string) error {
	own := filepath.Join(env.WorkDir, filepath.Base(example))
	if err := os.CopyFS(own, os.DirFS(example)); err != nil {
		return err
	}
	// Someone may have run the example in place.
	for _, left := range []string{"out", ".weir", ".weir-out", ".weir-owners"} {
		if err := os.RemoveAll(filepath.Join(own, left)); err != nil {
			return err
		}
	}
	// By default a race build sleeps a second at its exit, and keeps quiet if it is killed.
	env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
	return Age(env.WorkDir)
}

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
