package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app"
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

func (p *program) startCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "start NAME[@VERSION]",
		Short:   "Start a run of a deployed workflow",
		Example: "  weir start rate-calls --var in=/var/log/asterisk/cdr-csv --wait",
		Args:    oneArgument("the workflow's name"),
	}
	t, request := p.onServer(command), startFlags(command)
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

func (p *program) runsCommand() *cobra.Command {
	command := &cobra.Command{Use: "runs", Short: "List runs", Args: cobra.NoArgs}
	var query client.RunQuery
	placeFlags(command, &query.Place)
	command.Flags().StringVar((*string)(&query.State), "state", "", "only those in this `state`")
	command.Flags().StringVar(&query.Keyword, "keyword", "", "only those with this `keyword`")
	runs := newListing(p, command, "ID NAME WORKFLOW CONTEXT STATE STARTED ENDED IN OUT ERRORS MESSAGE", "There are no such runs.", func(r client.Run) []any {
		return []any{r.ID, r.Name, strings.TrimSuffix(fmt.Sprint(r.Workflow, "@", r.Version), "@0"), r.Context, r.State, r.Started, r.Ended, r.In, r.Out, r.Errors, oneLine(r.Message)}
	})
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error { return runs.print(c.Runs(ctx, query)) })
}

func (p *program) statusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status ID...", Short: "Print the state and the balance of runs", Args: cobra.MinimumNArgs(1)}
	r := newResult(p.onEither(command))
	return r.do(func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseIDs("a run", args)
		if err != nil {
			return err
		}
		for i, id := range ids {
			if i > 0 && !r.json {
				fmt.Fprintln(p.stdout)
			}
			if r.Run, err = c.Status(ctx, id); err != nil {
				return err
			}
			if err := r.print(ctx, c); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *program) stopCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "stop ID", Short: "Have a run take no more sources, and wait for its batches to end", Args: oneArgument("the run's ID"),
	}
	t, how := p.onServer(command), client.Stop{}
	result := newResult(t)
	command.Flags().BoolVar(&how.Now, "now", false, "roll back the batches under way, rather than finish them")
	return t.do(withID("a run", func(ctx context.Context, c *client.Client, id int64) error {
		stopping, err := c.Stop(ctx, id, how)
		result.endless = true
		if err != nil {
			return err
		}
		return result.await(ctx, c, stopping)
	}))
}

func (p *program) restartCommand() *cobra.Command {
	command := &cobra.Command{Use: "restart ID", Short: "Have a run that is in error or waiting go on", Args: oneArgument("the run's ID")}
	t, how := p.onServer(command), client.Restart{Vars: varFlag(command)}
	result, wait := newResult(t), waitFlag(command)
	command.Flags().BoolVar(&how.ResetParams, "reset-params", false, "return the variables that are not given to their defaults")
	return t.do(withID("a run", func(ctx context.Context, c *client.Client, id int64) error {
		restarted, err := c.Restart(ctx, id, how)
		if err != nil {
			return err
		}
		return result.follow(ctx, c, restarted, *wait)
	}))
}

func (p *program) cleanStaleCommand() *cobra.Command {
	command := &cobra.Command{Use: "clean-stale", Short: "Make errors of the runs whose process is gone", Args: cobra.NoArgs}
	t := p.onEither(command)
	cleaned := newListing(p, command, "", "No run is stale.", func(r client.Run) []any {
		return []any{fmt.Sprintf("Run %d of %s was stale, and is now an error.", r.ID, r.Workflow)}
	})
	return withWork(command, func(ctx context.Context, _ []string) error {
		return t.either(ctx, func(c *client.Client) error { return cleaned.printAll(c.CleanStale(ctx)) }, func() error {
			return p.OnMachine(ctx, t.data, func(m *app.Machine) error { return cleaned.printAll(m.Abandoned, nil) })
		})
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

// awaitRun outlasts a server that is down, as the run does.
func (p *program) awaitRun(ctx context.Context, c *client.Client, r client.Run) (client.Run, error) {
	for said := ""; r.Ended.IsZero(); {
		if err := retry.Sleep(ctx, awaitInterval); err != nil {
			return r, err
		}
		now, err := c.Status(ctx, r.ID)
		news := now.Message
		if isTransient(err) {
			now, news = r, "waiting for the server: "+err.Error()
		} else if err != nil {
			return r, err
		}
		r = now
		if news != "" && news != said && r.Ended.IsZero() && ctx.Err() == nil {
			fmt.Fprintln(p.stderr, printable(news))
			said = news
		}
	}
	return r, nil
}
