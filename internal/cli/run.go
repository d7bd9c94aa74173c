package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/dryrun"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

func (p *program) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check DIR",
		Short: "Report every mistake in a workflow, reading no data",
		Args:  oneArgument("the workflow's folder"),
	}
	vars, contextName := varFlag(command), ""
	contextFlag(command, &contextName)
	return withWork(command, func(ctx context.Context, args []string) error {
		w, err := p.load(args[0], contextName, run.Vars(vars))
		if err != nil {
			return err
		}
		if faults := w.CheckTariffs(ctx); len(faults) > 0 {
			return faults
		}
		return p.say(nil, "%s is valid", w.Name)
	})
}

// load reads a workflow, and shows its warnings.
func (p *program) load(dir, context string, vars map[string]config.Var) (*workflow.Workflow, error) {
	w, err := p.loadQuietly(dir, context, vars)
	if err != nil {
		return nil, err
	}
	p.warn(w.Warnings)
	return w, nil
}

func (p *program) loadQuietly(dir, context string, vars map[string]config.Var) (_ *workflow.Workflow, err error) {
	catalog := p.Catalog
	if catalog.System, err = p.System.In(context); err != nil {
		return nil, misuse{err}
	}
	return workflow.Load(dir, vars, catalog)
}

// folder loads the workflows of planned runs from dir or, if that is empty, from where each last ran.
func (p *program) folder(dir string) app.Folder {
	return app.Folder{Dir: dir, Load: func(plan store.Run) (*workflow.Workflow, error) {
		return p.load(cmp.Or(dir, nearby(plan.Dir)), plan.Scope.Context(), plan.Vars)
	}}
}

func (p *program) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "run DIR",
		Short:   "Process what is there, and exit",
		Example: "  weir run examples/rate-calls --var in=/var/log/asterisk/cdr-csv --try",
		Args:    oneArgument("the workflow's folder"),
	}
	request := startFlags(command)
	r := newResult(&target{program: p, command: command})
	dataFlag(command, &r.data)
	command.Flags().BoolVar(&request.Watch, "watch", false, "keep collecting until Ctrl-C")
	try := command.Flags().Bool("try", false, "show what a first run would produce, and change nothing")
	listen := command.Flags().String("listen", "127.0.0.1:0", "the `address` of the console of a run that watches; port 0 is any that is free")
	command.MarkFlagsMutuallyExclusive("watch", "try")
	return withWork(command, func(ctx context.Context, args []string) error {
		request.Debug = request.Debug || *try
		record, err := run.Requested(*request)
		if err != nil {
			return err
		}
		w, err := p.load(args[0], request.Context, record.Vars)
		if err != nil {
			return err
		}
		r.endless = request.Watch || w.Plan.Listens()
		if *try {
			return r.try(ctx, record, w)
		}
		if err := r.findData(ctx, w.Dir, w.Name, owner.FlowsOf(w)); err != nil {
			return err
		}
		options := app.RunOptions{AllowStateChange: request.AllowStateChange, NamedData: command.Flags().Changed("data") || r.found, Console: *listen}
		return r.of(ctx, func(m *app.Machine) error {
			found, err := m.Run(ctx, record, w, options)
			if !r.endless {
				r.idle = explainIdle(w.Name, found.Idle)
			}
			if found.Known {
				r.idle += "weir reads each record once. To see what it would make of files that it has read, add --try.\n"
			}
			return err
		})
	})
}

func explainIdle(workflow string, reasons []string) string {
	return fmt.Sprintf("%s: nothing new: %s.\n", workflow, printable(cmp.Or(strings.Join(reasons, "; "), "no source has anything")))
}

// sampleLines is how much --try shows of each forwarder, and of ECS.
const sampleLines = 10

// try makes a dry run, and prints the start of its output above its balance.
func (r *result) try(ctx context.Context, record store.Run, w *workflow.Workflow) error {
	if r.endless {
		return misuse{errors.New("a try would answer senders for records that it then throws away; run it with a --data folder and an output of its own")}
	}
	dry, err := dryrun.Sampled(w, record)
	if err != nil {
		return err
	}
	defer dry.Close()
	dry.MaxRejects = sampleLines
	ended, err := r.DryRun(ctx, dry)
	r.Run = merge(ended.Runs)
	r.idle = explainIdle(w.Name, ended.Idle)
	r.tried = new(describeSamples(dry.Samples.ByForwarder, ended.Rejects))
	return r.conclude(err, nil)
}

func describeSamples(samples map[string][]byte, rejects []client.Entry) string {
	var text strings.Builder
	section := func(heading string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "%s:\n  %s\n\n", heading, strings.Join(lines, "\n  "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		lines := strings.Split(printableLines(strings.TrimSuffix(string(samples[name]), "\n")), "\n")
		section("The first that "+name+" would deliver", lines[:min(len(lines), sampleLines+1)])
	}
	var entries []string
	for _, entry := range rejects {
		entries = append(entries, describeEntry(entry))
	}
	section("The first that would go to ECS", entries)
	return text.String()
}
