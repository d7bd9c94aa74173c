// Package cli is the command line: its commands and flags, and how their results are printed.
// It must not know drivers or services, which it reaches through package app and the API's client.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// program is what every command has at hand. Results go to stdout, and all else to stderr.
type program struct {
	*app.App
	stdout, stderr io.Writer
}

// Execute runs one command line, and returns its exit code.
func Execute(args []string, stdout, stderr io.Writer, extensions []agent.Extension) int {
	built, err := app.New(extensions, newScreen(stderr))
	if err != nil {
		fmt.Fprintln(stderr, "weir: this build cannot work:", err)
		return exitFailed
	}
	p := &program{App: built, stdout: stdout, stderr: stderr}
	root := p.rootCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C kills, which loses nothing either.
	context.AfterFunc(ctx, stop)

	command, err := root.ExecuteContextC(app.AsLocalUser(ctx))
	return p.exit(command, err)
}

func (p *program) rootCommand() *cobra.Command {
	root := group("weir", "Collect, rate and deliver usage records, each exactly once")
	root.Version = version()
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	section("Build and run a workflow:", p.initCommand(), p.decodeCommand(), p.schemaCommand(), p.agentsCommand(), p.typesCommand(), p.checkCommand(), p.runCommand())
	section("Try a change:", p.testCommand(), p.diffCommand(), p.deckCommand())
	section("See and correct:", p.ecsCommand(), p.tablesCommand(), p.traceCommand(), p.findCommand(), p.rerateCommand(), p.aggregatesCommand(), p.auditCommand(),
		p.eventsCommand(), p.runsCommand(), p.sourcesCommand(), p.dismissCommand(), p.resolveCommand())
	section("Operate a server:", p.serveCommand(), p.deployCommand(), p.versionsCommand(), p.startCommand(), p.statusCommand(), p.stopCommand(),
		p.restartCommand(), p.cancelCommand(), p.cleanStaleCommand(), p.scheduleCommand(), p.debugCommand(), p.systemCommand(), p.testConnectionCommand())
	section("Keep it up:", p.renameCommand(), p.resetCommand(), p.usersCommand(), p.pruneCommand(), p.eraseCommand(), p.backupCommand(), p.restoreCommand())

	file := root.PersistentFlags().String("system", "", "the system `file`, with connections, contexts and retention (default $WEIR_SYSTEM)")
	root.PersistentPreRunE = action(func(context.Context, []string) error { return p.Configure(*file) })
	return root
}

// group is a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2, Args: cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return command.Help()
			}
			if command.Flag(args[0]) != nil {
				return fmt.Errorf("unknown command %q; did you mean --%[1]s?", args[0])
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
		_, misused := errors.AsType[misuse](err)
		_, misconfigured := errors.AsType[app.SettingError](err)
		if err == nil || misused || misconfigured {
			return err
		}
		return failure{explainUnreachable(err)}
	}
}

// withWork gives a command its work, and returns it.
func withWork(command *cobra.Command, work func(ctx context.Context, args []string) error) *cobra.Command {
	command.RunE = action(work)
	return command
}

func (p *program) exit(command *cobra.Command, err error) int {
	_, failed := errors.AsType[failure](err)
	report, invalid := errors.AsType[config.Report](err)
	problem, answered := errors.AsType[*client.Problem](err)
	refused, _ := errors.AsType[*refusal.Error](err)
	switch {
	case err == nil:
		return 0
	case invalid:
		fmt.Fprintln(p.stderr, report)
		return exitUsage
	case answered && problem.Status == http.StatusUnprocessableEntity:
		fmt.Fprintln(p.stderr, printableLines(problem.Error()))
		return exitUsage
	case refused != nil && errors.Is(refused, refusal.ErrInvalid):
		fmt.Fprintln(p.stderr, printableLines(refused.Message))
		return exitUsage
	case errors.Is(err, errReported):
		return exitFailed
	case failed:
		fmt.Fprintln(p.stderr, "weir:", printableLines(err.Error()))
		return exitFailed
	}
	fmt.Fprintf(p.stderr, "weir: %v\nUsage: %s (see %s --help)\n", err, command.UseLine(), command.CommandPath())
	return exitUsage
}

const modulePath = "github.com/weir/weir"

// releaseVersion is set by the linker, in make release.
var releaseVersion string

// version is weir's own, also in a program that has weir as a dependency.
func version() string {
	var built string
	if info, known := debug.ReadBuildInfo(); known {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath {
				built = cmp.Or(module.Replace, module).Version
			}
		}
	}
	return cmp.Or(releaseVersion, built, "(devel)")
}
