package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

func (a *app) deployCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deploy DIR",
		Short: "Check a workflow and store it on the server as a new version",
		Long: "Check a workflow and store it on the server as a new version, with the files in its folder that it names.\n" +
			"Variables are used only for the check.",
		Args: oneArgument("the workflow's folder"),
	}
	vars, server := varFlag(command), serverFlag(command)
	asJSON := command.Flags().Bool("json", false, "print the version as one JSON object")
	command.RunE = server.remotely(func(ctx context.Context, c *client.Client, args []string) error {
		w, err := a.load(args[0], vars.stored())
		if err != nil {
			return err
		}
		deployment := client.Deployment{Dir: w.Dir, Files: map[string][]byte{}, Vars: vars}
		for _, name := range w.Files {
			if deployment.Files[name], err = os.ReadFile(filepath.Join(w.Dir, name)); err != nil {
				return err
			}
		}
		version, err := c.Deploy(ctx, deployment)
		switch {
		case err != nil:
		case *asJSON:
			err = printJSON(a.stdout, version)
		case version.New:
			_, err = fmt.Fprintf(a.stdout, "Deployed %s@%d. Run it with:\n  weir start %[1]s%[3]s\n", version.Workflow, version.Number, server.flag())
		default:
			_, err = fmt.Fprintf(a.stdout, "%s@%d is unchanged.\n", version.Workflow, version.Number)
		}
		return err
	})
	return command
}
