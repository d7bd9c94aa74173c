package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/outage"
	"github.com/weir/weir/pkg/client"
)

const awaitInterval = 100 * time.Millisecond

func (a *app) startCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "start NAME[@VERSION]",
		Short:   "Start a run of a deployed workflow",
		Example: "  weir start rate-calls --var in=/var/log/asterisk/cdr-csv --wait",
		Args:    oneArgument("the workflow's name"),
	}
	server, request := serverFlag(command), client.Start{Vars: varFlag(command)}
	result := a.newResult(command, server)
	wait := command.Flags().Bool("wait", false, "wait for the run to end")
	command.Flags().BoolVar(&request.Watch, "watch", false, "keep collecting until weir stop")
	command.Flags().BoolVar(&request.Debug, "debug", false, "keep what scripts pass to debug as events")
	allowStateChangeFlag(command, &request.AllowStateChange)
	command.RunE = server.remotely(func(ctx context.Context, c *client.Client, args []string) (err error) {
		name, version, hasVersion := strings.Cut(args[0], "@")
		if request.Workflow = name; hasVersion {
			if request.Version, err = strconv.Atoi(version); err != nil || request.Version < -1 {
				return misuse{fmt.Errorf("a version is a number, as in %s@1, not %q", name, version)}
			}
		}
		started, err := c.Start(ctx, request)
		if err != nil {
			return err
		}
		if *wait {
			result.endless = request.Watch
			return result.await(ctx, c, started)
		}
		if result.json {
			return printJSON(a.stdout, started)
		}
		_, err = fmt.Fprintf(a.stdout, "Run %d of %s@%d is %s. Follow it with:\n  weir status %[1]d%[5]s\n",
			started.ID, started.Workflow, started.Version, started.State, server.flag())
		return err
	})
	return command
}

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status ID", Short: "Print the state and the balance of a run", Args: oneArgument("the run's ID")}
	server := serverFlag(command)
	result := a.newResult(command, server)
	command.RunE = server.remotely(func(ctx context.Context, c *client.Client, args []string) error {
		id, err := parseRunID(args[0])
		if err != nil {
			return err
		}
		if result.Run, err = c.Status(ctx, id); err != nil {
			return err
		}
		return result.print(ctx, c)
	})
	return command
}

func (a *app) stopCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "stop ID", Short: "Have a run take no more sources, and wait for its batches to end", Args: oneArgument("the run's ID"),
	}
	server := serverFlag(command)
	result := a.newResult(command, server)
	command.RunE = server.remotely(func(ctx context.Context, c *client.Client, args []string) error {
		id, err := parseRunID(args[0])
		if err != nil {
			return err
		}
		stopping, err := c.Stop(ctx, id)
		if err != nil {
			return err
		}
		result.endless = true
		return result.await(ctx, c, stopping)
	})
	return command
}

func parseRunID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, misuse{fmt.Errorf("a run's ID is a number, not %q", text)}
	}
	return id, nil
}

// await waits for runs to end, and prints them as one.
func (r *result) await(ctx context.Context, c *client.Client, runs ...client.Run) error {
	for i, started := range runs {
		var err error
		if runs[i], err = r.app.awaitRun(ctx, c, started); ctx.Err() != nil {
			return fmt.Errorf("run %d goes on; see it with weir status %[1]d%s", started.ID, r.target.flag())
		} else if err != nil {
			return err
		}
	}
	r.Run = merge(runs)
	if err := r.print(ctx, c); err != nil || r.State == client.Done || r.State == client.Stopped && r.endless {
		return err
	}
	return errReported
}

// awaitRun outlasts a server that is away, as the run does.
func (a *app) awaitRun(ctx context.Context, c *client.Client, r client.Run) (client.Run, error) {
	for said := ""; r.Ended.IsZero(); {
		if err := outage.Sleep(ctx, awaitInterval); err != nil {
			return r, err
		}
		now, err := c.Status(ctx, r.ID)
		news := now.Message
		_, unreachable := errors.AsType[*url.Error](err)
		if problem, refused := errors.AsType[*client.Problem](err); unreachable || refused && problem.Status > http.StatusInternalServerError {
			now, news = r, "waiting for the server: "+err.Error()
		} else if err != nil {
			return r, err
		}
		if r = now; news != "" && news != said && r.Ended.IsZero() && ctx.Err() == nil {
			fmt.Fprintln(a.stderr, printable(news))
			said = news
		}
	}
	return r, nil
}
