// Package cli is the command line. It is the one place that knows the built-in agents,
// formats and drivers by name, and it wires the services together.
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
	"os/user"
	"syscall"
	_ "time/tzdata" // users' machines may have none

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// app is what every command has at hand. Results go to stdout, and all else to stderr.
type app struct {
	stdout, stderr io.Writer
	catalog        workflow.Catalog
	// These are set before a command's work. name is the execution name.
	system *system.System
	name   string
	// entries is set once the drivers are open.
	entries store.ECS
}

// Execute runs one command line, and returns its exit code.
func Execute(args []string, stdout, stderr io.Writer, extensions []agent.Extension) int {
	a := &app{stdout: stdout, stderr: stderr}
	a.catalog = a.newCatalog()
	if err := extend(&a.catalog, extensions); err != nil {
		fmt.Fprintln(stderr, "weir: this build cannot work:", err)
		return exitFailed
	}
	telemetry.Silence()
	root := a.rootCommand()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C kills, which loses nothing either.
	context.AfterFunc(ctx, stop)

	command, err := root.ExecuteContextC(control.WithUser(ctx, localUser()))
	return a.exit(command, err)
}

func (a *app) rootCommand() *cobra.Command {
	root := group("weir", "Collect, rate and deliver usage records, each exactly once")
	root.Version = version()
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	section("Build and run a workflow:", a.initCommand(), a.decodeCommand(), a.schemaCommand(), a.agentsCommand(), a.typesCommand(), a.checkCommand(), a.runCommand())
	section("Try a change:", a.testCommand(), a.diffCommand())
	section("See and correct:", a.ecsCommand(), a.tablesCommand(), a.traceCommand(), a.rerateCommand(), a.aggregatesCommand(), a.auditCommand(), a.eventsCommand(), a.runsCommand(), a.sourcesCommand(), a.dismissCommand(), a.resolveCommand())
	section("Operate a server:", a.serveCommand(), a.deployCommand(), a.versionsCommand(), a.startCommand(), a.statusCommand(), a.stopCommand(),
		a.restartCommand(), a.cancelCommand(), a.cleanStaleCommand(), a.scheduleCommand(), a.debugCommand(), a.systemCommand(), a.testConnectionCommand())
	section("Keep it up:", a.renameCommand(), a.resetCommand(), a.usersCommand(), a.pruneCommand(), a.backupCommand(), a.restoreCommand())

	file := root.PersistentFlags().String("system", "", "the system `file`, with connections, contexts and retention (default $WEIR_SYSTEM)")
	root.PersistentPreRunE = action(func(context.Context, []string) error {
		common, err := readSettings[commonSettings]()
		host, _ := os.Hostname() // WEIR_NAME makes up for it
		a.name = cmp.Or(common.Name, host)
		if err == nil && common.Name != "" && !workflow.HostName.MatchString(common.Name) {
			return misuse{fmt.Errorf("WEIR_NAME may hold letters, digits, dots, - and _, but is %q", common.Name)}
		}
		if err == nil {
			a.system, err = system.Load(cmp.Or(*file, common.System))
		}
		return err
	})
	return root
}

// localUser is who makes the changes to a data folder.
func localUser() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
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
		if _, misused := errors.AsType[misuse](err); err == nil || misused {
			return err
		}
		return failure{explainUnreachable(err)}
	}
}

func (a *app) exit(command *cobra.Command, err error) int {
	_, failed := errors.AsType[failure](err)
	report, invalid := errors.AsType[config.Report](err)
	problem, refused := errors.AsType[*client.Problem](err)
	switch {
	case err == nil:
		return 0
	case invalid:
		fmt.Fprintln(a.stderr, report)
		return exitUsage
	case refused && problem.Status == http.StatusUnprocessableEntity:
		fmt.Fprintln(a.stderr, printableLines(problem.Error()))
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
