package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/pkg/client"
)

func (p *program) deployCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deploy DIR",
		Short: "Check a workflow and store it on the server as a new version",
		Long: "Check a workflow and store it on the server as a new version, with the files in its folder that it names.\n" +
			"Variables and the context are used only for the check.",
		Args: oneArgument("the workflow's folder"),
	}
	vars, t := varFlag(command), p.onServer(command)
	deployment := client.Deployment{Vars: vars}
	contextFlag(command, &deployment.Context)
	command.Flags().IntVar(&deployment.Replace, "replace", 0, "undo the changes of the latest `version`, which the folder lacks")
	asJSON := command.Flags().Bool("json", false, "print the version as one JSON object")
	return t.do(func(ctx context.Context, c *client.Client, args []string) (err error) {
		// The server checks it, since only the server has all its agents and its system file.
		if deployment.Dir, deployment.Files, err = run.ReadFolder(ctx, args[0], p.Catalog); err != nil {
			return err
		}
		version, err := c.Deploy(ctx, deployment)
		for _, warning := range version.Warnings {
			fmt.Fprintln(p.stderr, warning)
		}
		switch {
		case err == nil && *asJSON:
			return printJSON(p.stdout, version)
		case version.New:
			return p.say(err, "Deployed %s@%d. Run it with:\n  weir start %[1]s%[3]s", version.Workflow, version.Number, t.flag())
		}
		return p.say(err, "%s@%d is unchanged.", version.Workflow, version.Number)
	})
}

func (p *program) versionsCommand() *cobra.Command {
	command := &cobra.Command{Use: "versions", Short: "List the deployed versions", Args: cobra.NoArgs}
	versions := newListing(p, command, "WORKFLOW VERSION DEPLOYED BY", "Nothing has been deployed.", func(v client.Version) []any {
		return []any{v.Workflow, v.Number, v.Deployed, v.User}
	})
	return p.onEither(command).do(func(ctx context.Context, c *client.Client, _ []string) error { return versions.print(c.Versions(ctx)) })
}

func (p *program) scheduleCommand() *cobra.Command {
	return group("schedule", "Start runs and replays at set times",
		p.scheduleStartCommand(), p.scheduleReplayCommand(), p.scheduleListCommand(), p.scheduleRemoveCommand())
}

// setsSchedule completes a command whose first two arguments are a name and a cron expression.
func (p *program) setsSchedule(command *cobra.Command, schedule client.Schedule, parse func(args []string) error) *cobra.Command {
	command.Flags().StringVar(&schedule.Timezone, "timezone", "", "the `zone` of the times (default UTC)")
	return p.onServer(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		if err := parse(args[2:]); err != nil {
			return err
		}
		schedule.Name, schedule.Cron = args[0], args[1]
		set, err := c.SetSchedule(ctx, schedule)
		return p.say(err, "%s is next due at %s.", set.Name, set.Next.Format(time.RFC3339))
	})
}

func (p *program) scheduleStartCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "start NAME CRON WORKFLOW[@VERSION]", Short: "Start a workflow on a schedule", Args: cobra.ExactArgs(3),
		Example: `  weir schedule start nightly "30 2 * * *" rate-calls --timezone Europe/London`,
	}
	request := startFlags(command)
	return p.setsSchedule(command, client.Schedule{Start: request}, func(args []string) error { return parseWorkflow(args[0], request) })
}

func (p *program) scheduleReplayCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "replay NAME CRON --code CODE", Short: "Retry entries on a schedule, up to a limit", Args: cobra.ExactArgs(2),
		Example: `  weir schedule replay retry-rates @hourly --code NO_RATE --max-tries 24`,
	}
	request := replayFlags(command, 3)
	return p.setsSchedule(command, client.Schedule{Replay: request}, func([]string) error { return nil })
}

func (p *program) scheduleListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the schedules", Args: cobra.NoArgs}
	schedules := newListing(p, command, "NAME CRON ZONE NEXT BY DOES", "There are no schedules.", func(s client.Schedule) []any {
		cells := []any{s.Name, s.Cron, orDash(s.Timezone), s.Next, s.User}
		if s.Start != nil {
			return append(cells, "start "+s.Start.Workflow)
		}
		return append(cells, fmt.Sprintf("replay %s up to %d times", s.Replay.Select.Code, s.Replay.MaxTries))
	})
	return p.onServer(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		return schedules.print(c.Schedules(ctx))
	})
}

func (p *program) scheduleRemoveCommand() *cobra.Command {
	command := &cobra.Command{Use: "remove NAME", Short: "Remove a schedule", Args: oneArgument("the schedule's name")}
	return p.onServer(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		return p.say(c.RemoveSchedule(ctx, args[0]), "Removed %s.", args[0])
	})
}
