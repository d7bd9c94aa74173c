// Package cli is the command line. It is the one place that knows the built-in agents,
// formats and drivers by name, and it wires the services together.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // users' machines may have none

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/agents/decode"
	"github.com/weir/weir/internal/agents/dedupe"
	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/encode"
	"github.com/weir/weir/internal/agents/filter"
	"github.com/weir/weir/internal/agents/script"
	"github.com/weir/weir/internal/agents/write"
	"github.com/weir/weir/internal/settings"
	"github.com/weir/weir/internal/telemetry"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// app is what every command has at hand. Results go to stdout, and all else to stderr.
type app struct {
	stdout, stderr io.Writer
	catalog        workflow.Catalog
}

// Execute runs one command line, and returns its exit code.
func Execute(args []string, stdout, stderr io.Writer, ownAgents []agent.Factory) int {
	a := &app{stdout, stderr, workflow.Catalog{
		Agents: append([]agent.Factory{
			disk.Factory, decode.Factory, filter.Factory, dedupe.Factory,
			script.Factory, encode.Factory, write.Factory,
		}, ownAgents...),
		Formats: formats,
	}}
	telemetry.Silence()
	root := group("weir", "Collect, rate and deliver usage records, each exactly once",
		a.initCommand(), a.runCommand(), a.checkCommand(), a.decodeCommand(), a.schemaCommand(), a.ecsCommand(), a.auditCommand(), a.eventsCommand(),
		a.serveCommand(), a.deployCommand(), a.startCommand(), a.statusCommand(), a.stopCommand())
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C kills, which loses nothing either.
	context.AfterFunc(ctx, stop)

	command, err := root.ExecuteContextC(ctx)
	return a.exit(command, err)
}

// group is a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2, Args: cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return command.Help()
			}
			if meant := command.SuggestionsFor(args[0]); len(meant) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %q?", args[0], meant[0])
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
	}
	command.AddCommand(commands...)
	return command
}

// failure is an error of a command that was used rightly.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// misuse is an error in how a command was used, found after it has started.
type misuse struct{ error }

// errReported fails a command that has said why.
var errReported = errors.New("failed")

// action marks the errors of work as failures. Whatever else cobra returns is wrong usage.
func action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := work(command.Context(), args)
		if _, misused := errors.AsType[misuse](err); err == nil || misused {
			return err
		}
		return failure{explainUnreachable(err)}
	}
}

func (a *app) exit(command *cobra.Command, err error) int {
	_, failed := errors.AsType[failure](err)
	report, invalid := errors.AsType[settings.Report](err)
	problem, refused := errors.AsType[*client.Problem](err)
	switch {
	case err == nil:
		return 0
	case invalid:
		fmt.Fprintln(a.stderr, report)
		return exitUsage
	case refused && problem.Status == http.StatusUnprocessableEntity:
		fmt.Fprintln(a.stderr, problem.Detail)
		return exitUsage
	case errors.Is(err, errReported):
		return exitFailed
	case failed:
		fmt.Fprintln(a.stderr, "weir:", printableLines(err.Error()))
		return exitFailed
	}
	fmt.Fprintf(a.stderr, "weir: %v\nUsage: %s (see %s --help)\n", err, command.UseLine(), command.CommandPath())
	return exitUsage
}
