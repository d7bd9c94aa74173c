package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/dryrun"
	"github.com/weir/weir/internal/dryrun/testcase"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// ownSystemFile is the system file that a workflow's tests use, if it lies beside the workflow.
const ownSystemFile = "system.yaml"

func (a *app) testCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "test DIR [CASE]...",
		Short:   "Run the cases in a workflow's folder tests",
		Example: "  weir test examples/rate-calls",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("expected the workflow's folder")
			}
			return nil
		},
	}
	update := command.Flags().Bool("update", false, "make the cases expect what the workflow does now")
	command.RunE = action(func(ctx context.Context, args []string) error {
		dir := workflow.FolderOf(args[0])
		own := filepath.Join(dir, ownSystemFile)
		if _, err := os.Stat(own); err == nil && !command.Flags().Changed("system") {
			if a.system, err = system.Load(own); err != nil {
				return err
			}
		}
		cases, err := testcase.Find(dir, args[1:])
		if err != nil {
			return err
		}
		return a.runCases(ctx, dir, cases, *update)
	})
	return command
}

func (a *app) runCases(ctx context.Context, dir string, cases []*testcase.Case, update bool) error {
	var failed int64
	for _, c := range cases {
		verdict, judge := "FAIL", c.Check
		if update {
			verdict, judge = "updated", c.Update
		}
		var remarks []string
		outcome, err := a.runCase(ctx, dir, c)
		if _, invalid := errors.AsType[config.Report](err); invalid || err != nil && ctx.Err() != nil {
			return err
		} else if err == nil {
			remarks, err = judge(outcome)
		}
		if err != nil {
			verdict = "FAIL"
			remarks = append(remarks, strings.Split(err.Error(), "\n")...)
		} else if len(remarks) == 0 {
			verdict = "ok"
		}
		fmt.Fprintf(a.stdout, "%-7s %s\n", verdict, printable(c.Name))
		for _, remark := range remarks {
			fmt.Fprintf(a.stdout, "  %s\n", printable(remark))
		}
		if verdict == "FAIL" {
			failed++
		}
	}
	if failed == 0 {
		return nil
	}
	fmt.Fprintf(a.stdout, "\n%d of %s failed.\n", failed, count(int64(len(cases)), "case", "cases"))
	if !update {
		fmt.Fprintf(a.stdout, "If the workflow is right, renew what they expect with weir test %s --update\n", shellWord(dir))
	}
	return errReported
}

func (a *app) runCase(ctx context.Context, dir string, c *testcase.Case) (testcase.Outcome, error) {
	w, err := a.load(dir, "", c.Vars)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(c.ReplaceTables(w), dryrun.Feed(w.Plan, c.Input())); err != nil {
		return nil, err
	}
	t, err := newTake(w, c.Now)
	if err != nil {
		return nil, err
	}
	defer t.discard()
	var rejects []client.Entry
	err = a.perform(ctx, t, "", func(m *machine) error {
		for entry, err := range m.control.Entries(ctx, client.EntryQuery{}) {
			rejects = append(rejects, entry)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return testcase.NewOutcome(w.Dir, t.counts, rejects, t.Recording)
}
