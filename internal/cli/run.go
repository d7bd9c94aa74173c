package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/owner"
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
	request := startFlags(command)
	folder := &target{app: a, command: command}
	result := newResult(folder)
	dataFlag(command, &folder.data)
	command.Flags().BoolVar(&request.Watch, "watch", false, "keep collecting until Ctrl-C")
	try := command.Flags().Bool("try", false, "show what a first run would produce, and change nothing")
	listen := command.Flags().String("listen", "127.0.0.1:0", "the `address` of the console of a run that watches; port 0 is any that is free")
	command.MarkFlagsMutuallyExclusive("watch", "try")
	command.RunE = action(func(ctx context.Context, args []string) error {
		request.Debug = request.Debug || *try
		record, err := control.RunOf(*request)
		if err != nil {
			return err
		}
		w, err := a.load(args[0], request.Context, record.Vars)
		if err != nil {
			return err
		}
		result.endless = request.Watch || w.Plan.Listens()
		if result.endless && *try {
			return misuse{errors.New("a try would answer senders for records that it then throws away; run it with a --data folder and an output of its own")}
		}
		if !*try {
			if err := folder.findData(ctx, w.Dir, w.Name, owner.FlowsOf(w.Plan.Sources(), w.Plan.Destinations())); err != nil {
				return err
			}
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
			} else {
				m.control.Home.Named = command.Flags().Changed("data") || folder.found
			}
			return m.execute(ctx, record, w, request.AllowStateChange, func(r *run.Run) error {
				if r.Watch {
					closeConsole, err := a.openConsole(ctx, m, r, *listen)
					if err != nil {
						return err
					}
					defer closeConsole()
					return m.watch(ctx, r)
				}
				var found collector.Findings
				m.ecs.Begin(r).FollowUpDuring(ctx, func() { found, err = m.collector.Begin(r).Collect(ctx) })
				result.idle = explainIdle(w.Name, found)
				return err
			})
		})
	})
	return command
}

func explainIdle(workflow string, found collector.Findings) string {
	why := fmt.Sprintf("%s: nothing new: %s.\n", workflow, printable(cmp.Or(strings.Join(found.Idle, "; "), "no source has anything")))
	if found.Known {
		why += "weir reads each record once. To see what it would make of files that it has read, add --try.\n"
	}
	return why
}

// watch collects until ctx ends, or there is a failure that is no outage.
func (m *machine) watch(ctx context.Context, r *run.Run) error {
	sources, entries := m.collector.Begin(r), m.ecs.Begin(r)
	stopLoops := startLoops(ctx, []loop{{run: m.events.Notify}, {run: m.control.KeepTending}})
	defer stopLoops()
	group, working := errgroup.WithContext(ctx)
	for _, part := range []run.Worker{sources, entries} {
		group.Go(func() error { return r.Work(working, m.collector.Bus, part) })
	}
	err := group.Wait()
	if ctx.Err() != nil {
		if failure := entries.Stop(context.WithoutCancel(ctx)); failure != nil {
			return failure
		}
	}
	return err
}
