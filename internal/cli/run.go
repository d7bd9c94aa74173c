package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/outage"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/services/collector"
)

type runFlags struct {
	watch, try, debug, allowStateChange bool
}

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "run DIR",
		Short:   "Process what is there, and exit",
		Example: "  weir run examples/rate-calls --var in=/var/log/asterisk/cdr-csv --try",
		Args:    oneArgument("the workflow's folder"),
	}
	var flags runFlags
	vars, folder := varFlag(command), &target{command: command}
	result := a.newResult(command, folder)
	dataFlag(command, &folder.data)
	command.Flags().BoolVar(&flags.watch, "watch", false, "keep collecting until Ctrl-C")
	command.Flags().BoolVar(&flags.try, "try", false, "show what a first run would produce, and change nothing")
	command.Flags().BoolVar(&flags.debug, "debug", false, "show what scripts pass to debug")
	allowStateChangeFlag(command, &flags.allowStateChange)
	command.MarkFlagsMutuallyExclusive("watch", "try")
	command.RunE = action(func(ctx context.Context, args []string) error {
		w, err := a.load(args[0], vars.stored())
		if err != nil {
			return err
		}
		return runHere(ctx, w, flags, result)
	})
	return command
}

func runHere(ctx context.Context, w *workflow.Workflow, flags runFlags, result *result) (err error) {
	data := result.target.data
	result.endless = flags.watch
	if flags.try {
		if data, err = os.MkdirTemp("", "weir-try-"); err != nil {
			return err
		}
		defer os.RemoveAll(data)
		flags.debug, result.trial = true, newTrial(w.Plan)
	}
	return result.of(ctx, data, func(m *machine) error {
		if flags.try {
			// One source at a time, so that two tries differ only by what was edited.
			m.collector.KeepSources, m.collector.InFlight = true, 1
		}
		return m.execute(ctx, store.Run{Watch: flags.watch, Debug: flags.debug}, w, flags.allowStateChange, func(r *run.Run) error {
			if flags.watch {
				return m.watch(ctx, r)
			}
			found, err := m.collector.Begin(r).Collect(ctx)
			result.idle = explainIdle(w.Name, found.Idle, flags.try)
			return err
		})
	})
}

func explainIdle(workflow string, reasons []string, tried bool) string {
	why := fmt.Sprintf("%s: nothing new: %s.\n", workflow, printable(strings.Join(reasons, "; ")))
	if !tried {
		why += "weir reads each record once. To see what it would make of files that it has read, add --try.\n"
	}
	return why
}

// watch collects until ctx ends.
func (m *machine) watch(ctx context.Context, r *run.Run) (err error) {
	sources, entries := m.collector.Begin(r), m.ecs.Begin(r)
	defer sources.Leave()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for err == nil {
		if _, err = sources.Collect(ctx); err == nil {
			err = entries.Drain(ctx)
		}
		if err == nil {
			err = outage.Sleep(ctx, collector.WatchInterval)
		}
	}
	return err
}
