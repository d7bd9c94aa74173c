package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/services/control"
)

const watchInterval = time.Second

type runFlags struct {
	control.Options
	data             string
	watch, try, json bool
}

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "run DIR",
		Short:   "Process what is there, and exit",
		Example: "  weir run examples/rate-calls --var in=/var/log/asterisk/cdr-csv --try",
		Args:    oneArgument("the workflow's folder"),
	}
	var flags runFlags
	vars := varFlag(command)
	dataFlag(command, &flags.data)
	command.Flags().BoolVar(&flags.watch, "watch", false, "keep collecting until Ctrl-C")
	command.Flags().BoolVar(&flags.try, "try", false, "show what a first run would produce, and change nothing")
	command.Flags().BoolVar(&flags.json, "json", false, "print the result as one JSON object")
	command.Flags().BoolVar(&flags.Debug, "debug", false, "show what scripts pass to debug")
	command.Flags().BoolVar(&flags.AllowStateChange, "allow-state-change", false,
		"accept a workflow that renames or drops a collector or dedupe agent, or alters a duplicate key")
	command.MarkFlagsMutuallyExclusive("watch", "try")
	command.RunE = action(func(ctx context.Context, args []string) error {
		w, err := a.load(args[0], vars)
		if err != nil {
			return err
		}
		return a.run(ctx, w, flags)
	})
	return command
}

func (a *app) run(ctx context.Context, w *workflow.Workflow, flags runFlags) (err error) {
	result := a.newResult(w.Name, flags.data, flags.json)
	result.endless = flags.watch
	if flags.try {
		if flags.data, err = os.MkdirTemp("", "weir-try-"); err != nil {
			return err
		}
		defer os.RemoveAll(flags.data)
		flags.Debug, result.trial = true, newTrial(w.Plan)
	}
	return result.of(ctx, flags.data, func(m *machine) error {
		if flags.try {
			// One source at a time, so that two tries differ only by what was edited.
			m.collector.KeepSources, m.collector.InFlight = true, 1
		}
		return m.execute(ctx, w, flags.Options, &result.Summary, func(r *run.Run) error {
			result.scope = r.Scope
			if flags.watch {
				return m.watch(ctx, r)
			}
			reasons, err := m.collector.Begin(r).Collect(ctx, true)
			result.idle = explainIdle(w.Name, reasons, flags.try)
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
func (m *machine) watch(ctx context.Context, r *run.Run) error {
	collection := m.collector.Begin(r)
	for {
		_, err := collection.Collect(ctx, false)
		if err == nil {
			err = m.ecs.FollowUp(ctx, r)
		}
		if err != nil {
			return err
		}
		select {
		case <-time.After(watchInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
