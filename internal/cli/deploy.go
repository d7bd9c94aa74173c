package cli

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

func (a *app) deployCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deploy DIR",
		Short: "Check a workflow and store it on the server as a new version",
		Long: "Check a workflow and store it on the server as a new version, with the files in its folder that it names.\n" +
			"Variables and the context are used only for the check.",
		Args: oneArgument("the workflow's folder"),
	}
	vars, t := varFlag(command), a.onServer(command)
	deployment := client.Deployment{Vars: vars}
	contextFlag(command, &deployment.Context)
	command.Flags().IntVar(&deployment.Replace, "replace", 0, "undo the changes of the latest `version`, which the folder lacks")
	asJSON := command.Flags().Bool("json", false, "print the version as one JSON object")
	return t.do(func(ctx context.Context, c *client.Client, args []string) (err error) {
		// The server checks it, since only the server has all its agents and its system file.
		if deployment.Dir, deployment.Files, err = a.readFolder(ctx, args[0]); err != nil {
			return err
		}
		version, err := c.Deploy(ctx, deployment)
		for _, warning := range version.Warnings {
			fmt.Fprintln(a.stderr, warning)
		}
		switch {
		case err == nil && *asJSON:
			return printJSON(a.stdout, version)
		case version.New:
			return a.say(err, "Deployed %s@%d. Run it with:\n  weir start %[1]s%[3]s", version.Workflow, version.Number, t.flag())
		}
		return a.say(err, "%s@%d is unchanged.", version.Workflow, version.Number)
	})
}

// readFolder returns the absolute path of a workflow's folder, and the files in it that it names.
func (a *app) readFolder(ctx context.Context, dir string) (home string, files map[string][]byte, _ error) {
	home, names, err := workflow.FilesOf(dir, a.catalog)
	files = map[string][]byte{}
	for i := 0; err == nil && i < len(names); i++ {
		files[names[i]], err = writers.ReadFile(ctx, filepath.Join(home, names[i]))
	}
	return home, files, err
}

func (a *app) versionsCommand() *cobra.Command {
	command := &cobra.Command{Use: "versions", Short: "List the deployed versions", Args: cobra.NoArgs}
	versions := newListing(a, command, "WORKFLOW VERSION DEPLOYED BY", "Nothing has been deployed.", func(v client.Version) []any {
		return []any{v.Workflow, v.Number, v.Deployed, v.User}
	})
	return a.onEither(command).do(func(ctx context.Context, c *client.Client, _ []string) error { return versions.print(c.Versions(ctx)) })
}
