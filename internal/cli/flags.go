package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
)

const defaultDataDir = ".weir"

func dataFlag(command *cobra.Command, dir *string) {
	command.Flags().StringVar(dir, "data", defaultDataDir, "the `folder` in which weir remembers what it has done")
}

// varFlags holds the --var flags.
type varFlags map[string]client.Var

func varFlag(command *cobra.Command) varFlags {
	vars := varFlags{}
	command.Flags().Var(vars, "var", "set a variable of the workflow; a path is relative to the shell")
	return vars
}

func (v varFlags) Type() string   { return "NAME=VALUE" }
func (v varFlags) String() string { return "" }

func (v varFlags) Set(assignment string) error {
	name, value, isAssignment := strings.Cut(assignment, "=")
	if !isAssignment || name == "" {
		return fmt.Errorf("expected %s", v.Type())
	}
	if v[name] = (client.Var{Value: value}); filepath.IsAbs(value) {
		return nil
	}
	here, err := os.Getwd()
	v[name] = client.Var{Value: value, Base: here}
	return err
}

func (v varFlags) stored() map[string]store.Var { return control.Vars(v) }

func allowStateChangeFlag(command *cobra.Command, allow *bool) {
	command.Flags().BoolVar(allow, "allow-state-change", false,
		"accept a workflow that renames or drops a collector or dedupe agent, or alters a duplicate key")
}

// oneArgument is cobra.ExactArgs(1) with a message that names the argument.
func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("expected one argument, %s, but got %d", what, len(args))
		}
		return nil
	}
}
