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

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/client"
)

const awaitInterval = 100 * time.Millisecond

// startFlags gives a command the flags that say how to run a workflow.
func startFlags(command *cobra.Command) *client.Start {
	request := &client.Start{Vars: varFlag(command)}
	flags := command.Flags()
	contextFlag(command, &request.Context)
	flags.StringVar(&request.Name, "name", "", "the run's `name` (default the workflow's)")
	flags.StringArrayVar(&request.Keywords, "keyword", nil, "a `word` to find the run by; may be repeated")
	request.LogLevel = flags.Int("log-level", batch.MaxLogLevel, "how many of the run's events to keep, from 0 to 5")
	flags.BoolVar(&request.Debug, "debug", false, "send what scripts pass to debug as events")
	flags.BoolVar(&request.AllowStateChange, "allow-state-change", false,
		"accept a workflow that renames or drops a collector or dedupe agent, or alters a duplicate key")
	return request
}

// parseWorkflow reads NAME[@VERSION] into a request.
func parseWorkflow(text string, request *client.Start) (err error) {
	name, version, hasVersion := strings.Cut(text, "@")
	request.Workflow = name
	if !hasVersion {
		return nil
	}
	if request.Version, err = strconv.Atoi(version); err != nil || request.Version < -1 {
		return misuse{fmt.Errorf("a version is a number, as in %s@1, not %q", name, version)}
	}
	return nil
}

func waitFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("wait", false, "wait for the run to end")
}

func (a *app) startCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "start NAME[@VERSION]",
		Short:   "Start a run of a deployed workflow",
		Example: "  weir start rate-calls --var in=/var/log/asterisk/cdr-csv --wait",
		Args:    oneArgument("the workflow's name"),
	}
	t, request := a.onServer(command), startFlags(command)
	result, wait := newResult(t), waitFlag(command)
	command.Flags().BoolVar(&request.Watch, "watch", false, "keep collecting until weir stop")
	return t.do(func(ctx context.Context, c *client.Client, args []string) error {
		if err := parseWorkflow(args[0], request); err != nil {
			return err
		}
		started, err := c.Start(ctx, *request)
		result.endless = request.Watch
		if err != nil {
			return err
		}
		return result.follow(ctx, c, started, *wait)
	})
}

// follow waits for a run that has just begun, or says how to find it.
func (r *result) follow(ctx context.Context, c *client.Client, run client.Run, wait bool) error {
	switch {
	case wait:
		return r.await(ctx, c, run)
	case r.json:
		return printJSON(r.stdout, run)
	}
	return r.say(nil, "Run %d of %s@%d is %s. Follow it with:\n  weir status %[1]d%[5]s",
		run.ID, run.Workflow, run.Version, strings.TrimSuffix(string(run.State)+": "+run.Message, ": "), r.flag())
}

// await waits for runs to end, and prints them as one.
func (r *result) await(ctx context.Context, c *client.Client, runs ...client.Run) error {
	for i, started := range runs {
		var err error
		runs[i], err = r.awaitRun(ctx, c, started)
		if ctx.Err() != nil {
			return fmt.Errorf("run %d goes on; see it with weir status %[1]d%s", started.ID, r.flag())
		} else if err != nil {
			return err
		}
	}
	r.Run = merge(runs)
	if err := r.print(ctx, c); err != nil || isDone(r.State) || r.State == client.Stopped && r.endless {
		return err
	}
	return errReported
}

// isAway reports whether a call may succeed once the server is back.
func isAway(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	problem, refused := errors.AsType[*client.Problem](err)
	return unreachable || refused && problem.Status > http.StatusInternalServerError
}

// awaitRun outlasts a server that is away, as the run does.
func (a *app) awaitRun(ctx context.Context, c *client.Client, r client.Run) (client.Run, error) {
	for said := ""; r.Ended.IsZero(); {
		if err := retry.Sleep(ctx, awaitInterval); err != nil {
			return r, err
		}
		now, err := c.Status(ctx, r.ID)
		news := now.Message
		if isAway(err) {
			now, news = r, "waiting for the server: "+err.Error()
		} else if err != nil {
			return r, err
		}
		r = now
		if news != "" && news != said && r.Ended.IsZero() && ctx.Err() == nil {
			fmt.Fprintln(a.stderr, printable(news))
			said = news
		}
	}
	return r, nil
}
