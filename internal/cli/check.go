package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/workflow"
)

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check DIR",
		Short: "Report every mistake in a workflow, reading no data",
		Args:  oneArgument("the workflow's folder"),
	}
	vars, contextName := varFlag(command), ""
	contextFlag(command, &contextName)
	command.RunE = action(func(_ context.Context, args []string) error {
		w, err := a.load(args[0], contextName, vars.stored())
		if err == nil {
			_, err = fmt.Fprintf(a.stdout, "%s is valid\n", w.Name)
		}
		return err
	})
	return command
}

// load reads a workflow, and shows its warnings.
func (a *app) load(dir, context string, vars map[string]config.Var) (w *workflow.Workflow, err error) {
	catalog := a.catalog
	if catalog.System, err = a.system.In(context); err != nil {
		return nil, misuse{err}
	}
	w, err = workflow.Load(dir, vars, catalog)
	if err == nil {
		a.warn(w.Warnings)
	}
	return w, err
}
