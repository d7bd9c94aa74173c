package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/outage"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/services/collector"
	"github.com/weir/weir/services/control"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "run DIR",
		Short:   "Process what is there, and exit",
		Example: "  weir run examples/rate-calls --var in=/var/log/asterisk/cdr-csv --try",
		Args:    oneArgument("the workflow's folder"),
	}
	request, folder := startFlags(command), &target{app: a, command: command}
	result := newResult(folder)
	dataFlag(command, &folder.data)
	command.Flags().BoolVar(&request.Watch, "watch", false, "keep collecting until Ctrl-C")
	try := command.Flags().Bool("try", false, "show what a first run would produce, and change nothing")
	command.MarkFlagsMutuallyExclusive("watch", "try")
	command.RunE = action(func(ctx context.Context, args []string) error {
		request.Debug, result.endless = request.Debug || *try, request.Watch
		record, err := control.RunOf(*request)
		if err != nil {
			return err
		}
		w, err := a.load(args[0], request.Context, record.Vars)
		if err != nil {
			return err
		}
		data := folder.data
		if *try {
			if data, err = os.MkdirTemp("", "weir-try-"); err != nil {
				return err
			}
			defer os.RemoveAll(data)
			result.trial = newTrial(w.Plan)
		}
		return result.of(ctx, data, func(m *machine) error {
			if *try {
				m.rehearse()
			}
			return m.execute(ctx, record, w, request.AllowStateChange, func(r *run.Run) error {
				if request.Watch {
					return m.watch(ctx, r)
				}
				found, err := m.collector.Begin(r).Collect(ctx)
				result.idle = explainIdle(w.Name, found)
				return err
			})
		})
	})
	return command
}

func explainIdle(workflow string, found collector.Findings) string {
	why := fmt.Sprintf("%s: nothing new: %s.\n", workflow, printable(strings.Join(found.Idle, "; ")))
	if found.Known {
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
	defer startLoops(ctx, []loop{{run: m.events.Notify}, {run: m.control.KeepTending}})()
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
