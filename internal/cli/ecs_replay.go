package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
)

// replayer carries out one weir ecs replay, or one weir aggregates flush.
type replayer struct {
	*result
	request *client.Replay
	// folder holds the workflow, if the user has named it.
	folder string
}

// replayFlags gives a command the flags that say what to replay, and how.
func replayFlags(command *cobra.Command, maxTries int) *client.Replay {
	request := &client.Replay{Vars: varFlag(command)}
	flags := command.Flags()
	selectionFlags(command, &request.Select)
	flags.IntVar(&request.Version, "version", 0, "the `number` of the version to replay through (default the latest)")
	flags.BoolVar(&request.SameVersion, "same-version", false, "replay each entry through the version that rejected it")
	flags.IntVar(&request.MaxTries, "max-tries", maxTries, "leave out the entries that have been replayed this `often`")
	flags.BoolVar(&request.Force, "force", false, "let records through that are too old to check for duplicates")
	flags.BoolVar(&request.Debug, "debug", false, "send what scripts pass to debug as events")
	command.MarkFlagsMutuallyExclusive("version", "same-version")
	return request
}

func (a *app) ecsReplayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay --code CODE",
		Short: "Send entries back to the agents that rejected them",
		Long: "Send entries back to the agents that rejected them, in the workflow as its folder or its latest version holds it.\n" +
			"Variables default to those of the run that rejected the entries.",
		Example: "  weir ecs replay --code NO_RATE --var rates=rates-fixed.csv",
		Args:    cobra.NoArgs,
	}
	r := &replayer{result: newResult(a.onFolder(command)), request: replayFlags(command, 0)}
	r.title = "replay"
	command.Flags().StringVar(&r.folder, "dir", "", "replay only the entries of the workflow in this `folder`, which may have moved")
	var preview bool
	previewFlags(command, &preview, &r.request.Select)
	command.MarkFlagsMutuallyExclusive("preview", "dir")
	runPreview := r.do(func(ctx context.Context, c *client.Client, _ []string) error {
		request := client.EntryPreview{Select: r.request.Select, For: client.ActionReplay, MaxTries: r.request.MaxTries}
		return a.previewEntries(ctx, c, request, r.json)
	}).RunE
	runReplay := action(func(ctx context.Context, _ []string) error {
		if err := control.RequireChoice(r.request.Select); err != nil {
			return err
		}
		c, err := r.connect()
		switch {
		case err != nil:
			return err
		case c != nil:
			return r.throughServer(ctx, c)
		}
		if err := r.requireData(ctx); err != nil {
			return err
		}
		return r.of(ctx, r.data, func(m *machine) error { return r.throughMachine(ctx, m) })
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		if preview {
			return runPreview(command, args)
		}
		return runReplay(command, args)
	}
	return command
}

func (r *replayer) throughServer(ctx context.Context, c *client.Client) error {
	if r.folder != "" {
		return misuse{errors.New("a server replays through the latest version; deploy the folder, and leave out --dir")}
	}
	runs, err := c.Replay(ctx, *r.request)
	if err == nil && len(runs) == 0 {
		err = r.explainNone(ctx, c)
	}
	if err != nil {
		return err
	}
	return r.await(ctx, c, runs...)
}

func (r *replayer) explainNone(ctx context.Context, from entrySource) error {
	codes, err := from.CountEntries(ctx, client.EntryQuery{})
	r.idle = "replay: no open entry matches\n"
	if code := r.request.Select.Code; code != "" && codes[code] == 0 {
		r.idle = fmt.Sprintf("replay: no open entry has the code %q%s\n", code, printable(suggest.Hint(code, slices.Sorted(maps.Keys(codes)))))
	}
	return err
}

func (r *replayer) throughMachine(ctx context.Context, m *machine) error {
	return m.control.AsPreviewed(ctx, client.ActionReplay, r.request.Select, func(chosen client.Selection) error {
		r.request.Select = chosen
		return r.carryOutAll(ctx, m)
	})
}

func (r *replayer) carryOutAll(ctx context.Context, m *machine) error {
	plans, err := m.control.PlanReplay(ctx, *r.request)
	if err == nil && len(plans) == 0 {
		return r.explainNone(ctx, m.control)
	}
	for _, plan := range plans {
		if err == nil {
			err = r.carryOut(ctx, m, plan)
		}
	}
	return err
}

func (r *replayer) carryOut(ctx context.Context, m *machine, plan store.Run) error {
	var w *workflow.Workflow
	var err error
	if plan.Version > 0 && r.folder == "" {
		var release func()
		if w, release, err = m.cache.Load(ctx, plan); err == nil {
			defer release()
		}
	} else if _, err = os.Stat(plan.Dir); err != nil && r.folder == "" {
		return fmt.Errorf("cannot find the workflow %s: %w; name its folder with --dir", plan.Scope.Workflow(), err)
	} else {
		plan.Version = 0
		w, err = r.load(cmp.Or(r.folder, nearby(plan.Dir)), plan.Scope.Context(), plan.Vars)
	}
	switch {
	case err != nil:
		return err
	case w.Name == plan.Scope.Workflow():
		return m.execute(ctx, plan, w, false, func(*run.Run) error { return nil })
	case plan.Replay.Flush && r.folder != "":
		return fmt.Errorf("%s holds the workflow %s, not %s", r.folder, w.Name, plan.Scope.Workflow())
	case r.folder == "":
		return fmt.Errorf("%s now holds the workflow %s, not %s; name that one's folder with --dir", plan.Dir, w.Name, plan.Scope.Workflow())
	}
	return nil // the --dir of a replay leaves out the other workflows
}
