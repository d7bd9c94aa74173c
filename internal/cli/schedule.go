package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

func (a *app) scheduleCommand() *cobra.Command {
	return group("schedule", "Start runs and replays at set times",
		a.scheduleStartCommand(), a.scheduleReplayCommand(), a.scheduleListCommand(), a.scheduleRemoveCommand())
}

// setsSchedule completes a command whose first two arguments are a name and a cron expression.
func (a *app) setsSchedule(command *cobra.Command, schedule client.Schedule, parse func(args []string) error) *cobra.Command {
	command.Flags().StringVar(&schedule.Timezone, "timezone", "", "the `zone` of the times (default UTC)")
	return a.onServer(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		if err := parse(args[2:]); err != nil {
			return err
		}
		schedule.Name, schedule.Cron = args[0], args[1]
		set, err := c.SetSchedule(ctx, schedule)
		return a.say(err, "%s is next due at %s.", set.Name, set.Next.Format(time.RFC3339))
	})
}

func (a *app) scheduleStartCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "start NAME CRON WORKFLOW[@VERSION]", Short: "Start a workflow on a schedule", Args: cobra.ExactArgs(3),
		Example: `  weir schedule start nightly "30 2 * * *" rate-calls --timezone Europe/London`,
	}
	request := startFlags(command)
	return a.setsSchedule(command, client.Schedule{Start: request}, func(args []string) error { return parseWorkflow(args[0], request) })
}

func (a *app) scheduleReplayCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "replay NAME CRON --code CODE", Short: "Retry entries on a schedule, up to a limit", Args: cobra.ExactArgs(2),
		Example: `  weir schedule replay retry-rates @hourly --code NO_RATE --max-tries 24`,
	}
	request := replayFlags(command, 3)
	return a.setsSchedule(command, client.Schedule{Replay: request}, func([]string) error { return nil })
}

func (a *app) scheduleListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the schedules", Args: cobra.NoArgs}
	schedules := newListing(a, command, "NAME CRON ZONE NEXT BY DOES", "There are no schedules.", func(s client.Schedule) []any {
		cells := []any{s.Name, s.Cron, orDash(s.Timezone), s.Next, s.User}
		if s.Start != nil {
			return append(cells, "start "+s.Start.Workflow)
		}
		return append(cells, fmt.Sprintf("replay %s up to %d times", s.Replay.Select.Code, s.Replay.MaxTries))
	})
	return a.onServer(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		return schedules.print(c.Schedules(ctx))
	})
}

func (a *app) scheduleRemoveCommand() *cobra.Command {
	command := &cobra.Command{Use: "remove NAME", Short: "Remove a schedule", Args: oneArgument("the schedule's name")}
	return a.onServer(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		return a.say(c.RemoveSchedule(ctx, args[0]), "Removed %s.", args[0])
	})
}
