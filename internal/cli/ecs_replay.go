package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/ecs"
)

type replayFlags struct {
	ecs.Request
	vars           varFlags
	data, workflow string
	json, debug    bool
}

func (a *app) ecsReplayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay --code CODE",
		Short: "Send entries back to the agents that rejected them",
		Long: "Send entries back to the agents that rejected them, in the workflow as its folder holds it now.\n" +
			"Variables default to those of the run that rejected the entries.",
		Example: "  weir ecs replay --code NO_RATE --var rates=rates-fixed.csv",
		Args:    cobra.NoArgs,
	}
	flags := replayFlags{vars: varFlag(command)}
	dataFlag(command, &flags.data)
	command.Flags().StringVar(&flags.Code, "code", "", "the error `code` of the entries")
	command.Flags().BoolVar(&flags.Force, "force", false, "let records through that are too old to check for duplicates")
	command.Flags().StringVar(&flags.workflow, "workflow", "", "replay only the entries of the workflow in this `folder`, which may have moved")
	command.Flags().BoolVar(&flags.json, "json", false, "print the result as one JSON object")
	command.Flags().BoolVar(&flags.debug, "debug", false, "show what scripts pass to debug")
	_ = command.MarkFlagRequired("code") // the flag exists
	command.RunE = action(func(ctx context.Context, _ []string) error {
		if err := requireData(flags.data); err != nil {
			return err
		}
		result := a.newResult("replay", flags.data, flags.json)
		return result.of(ctx, flags.data, func(m *machine) error { return a.replay(ctx, m, flags, result) })
	})
	return command
}

// rejecter is the runs that had one workflow folder and the same variables.
type rejecter struct {
	store.Run
	ids []int64
}

func (a *app) replay(ctx context.Context, m *machine, flags replayFlags, result *result) error {
	rejecters, otherCodes, err := findRejecters(ctx, m.store, flags.Code)
	if len(rejecters) == 0 {
		result.idle = fmt.Sprintf("replay: no open entry has the code %q%s\n", flags.Code, printable(suggest.Hint(flags.Code, otherCodes)))
		return err
	}
	for _, earlier := range rejecters {
		vars := map[string]store.Var{}
		for name, v := range earlier.Vars {
			v.Inherited = true
			vars[name] = v
		}
		maps.Copy(vars, flags.vars)
		if _, err := os.Stat(earlier.Dir); err != nil && flags.workflow == "" {
			return fmt.Errorf("cannot find the workflow %s: %w; name its folder with --workflow", earlier.Scope.Workflow(), err)
		}
		w, err := a.load(cmp.Or(flags.workflow, nearby(earlier.Dir)), vars)
		if err != nil {
			return err
		}
		if ledger.ScopeOf(w.Name) != earlier.Scope {
			if flags.workflow != "" {
				continue
			}
			return fmt.Errorf("%s now holds the workflow %s, not %s; name that one's folder with --workflow", earlier.Dir, w.Name, earlier.Scope.Workflow())
		}
		request := flags.Request
		request.Runs = earlier.ids
		err = m.execute(ctx, w, control.Options{Debug: flags.debug}, &result.Summary, func(r *run.Run) error {
			return m.ecs.Replay(ctx, r, request)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// findRejecters returns the runs that left open entries with a code, and all codes of open entries.
func findRejecters(ctx context.Context, from store.Store, code string) (rejecters []rejecter, codes []string, err error) {
	seenCodes, seenRuns := map[string]bool{}, map[int64]bool{}
	for entry, err := range from.Entries(ctx, store.Filter{Kinds: store.ErrorKinds}) {
		if err != nil {
			return nil, nil, err
		}
		if seenCodes[entry.Cause().Code] = true; entry.Cause().Code == code {
			seenRuns[entry.Run] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(seenRuns)) {
		r, err := from.Run(ctx, id)
		if err != nil {
			return nil, nil, err
		}
		i := slices.IndexFunc(rejecters, func(known rejecter) bool {
			return known.Scope == r.Scope && known.Dir == r.Dir && maps.Equal(known.Vars, r.Vars)
		})
		if i < 0 {
			i, rejecters = len(rejecters), append(rejecters, rejecter{Run: r})
		}
		rejecters[i].ids = append(rejecters[i].ids, id)
	}
	return rejecters, slices.Sorted(maps.Keys(seenCodes)), nil
}
