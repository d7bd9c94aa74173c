package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/dryrun"
	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/internal/dryrun/testcase"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/workflow"
)

// ownSystemFile is the system file that a workflow's tests use, if it lies beside the workflow.
const ownSystemFile = "system.yaml"

func (p *program) testCommand() *cobra.Command {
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
	return withWork(command, func(ctx context.Context, args []string) error {
		dir := workflow.FolderOf(args[0])
		own := filepath.Join(dir, ownSystemFile)
		if _, err := os.Stat(own); err == nil && !command.Flags().Changed("system") {
			if p.System, err = system.Load(own); err != nil {
				return err
			}
		}
		cases, err := testcase.Find(dir, args[1:])
		if err != nil {
			return err
		}
		return p.runCases(ctx, dir, cases, *update)
	})
}

func (p *program) runCases(ctx context.Context, dir string, cases []*testcase.Case, update bool) error {
	var failed int64
	for _, c := range cases {
		remarks, err := p.runCase(ctx, dir, c, update)
		if _, invalid := errors.AsType[config.Report](err); invalid || err != nil && ctx.Err() != nil {
			return err
		}
		verdict := "FAIL"
		switch {
		case err != nil:
			remarks = append(remarks, strings.Split(err.Error(), "\n")...)
		case len(remarks) == 0:
			verdict = "ok"
		case update:
			verdict = "updated"
		}
		fmt.Fprintf(p.stdout, "%-7s %s\n", verdict, printable(c.Name))
		for _, remark := range remarks {
			fmt.Fprintf(p.stdout, "  %s\n", printable(remark))
		}
		if verdict == "FAIL" {
			failed++
		}
	}
	if failed == 0 {
		return nil
	}
	fmt.Fprintf(p.stdout, "\n%d of %s failed.\n", failed, count(int64(len(cases)), "case", "cases"))
	if !update {
		fmt.Fprintf(p.stdout, "If the workflow is right, renew what they expect with weir test %s --update\n", shellWord(dir))
	}
	return errReported
}

// runCase returns how a case's outcome differs from what it expects, or with update what it has changed.
func (p *program) runCase(ctx context.Context, dir string, c *testcase.Case, update bool) ([]string, error) {
	w, err := p.load(dir, "", c.Vars)
	if err != nil {
		return nil, err
	}
	outcome, err := c.Run(ctx, p.App, w)
	if err != nil {
		return nil, err
	}
	if update {
		return c.Update(outcome)
	}
	return c.Check(outcome)
}

// differ carries out one weir diff.
type differ struct {
	*program
	dryrun.Comparison
	context, input string
}

func (p *program) diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "diff OLD NEW",
		Short:   "Show what a change would do to the output, and change nothing",
		Example: "  weir diff examples/rate-calls examples/rate-calls --new-var rates=examples/rate-calls/rates-fixed.csv --by account",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("expected two arguments, the folders of the old and the new workflow, but got %d", len(args))
			}
			return nil
		},
	}
	c := &differ{program: p}
	vars := varFlag(command)
	newVars := varFlags{}
	flags := command.Flags()
	flags.Var(newVars, "new-var", "set a variable of NEW alone")
	contextFlag(command, &c.context)
	flags.StringVar(&c.input, "input", "", "read this file or `folder` in place of the collectors")
	flags.StringVar(&c.By, "by", "", "group the changes by this `field` of the output")
	flags.IntVar(&c.SampleSize, "show", diff.UsualSample, "how many of each forwarder's differing records to show")
	asJSON := flags.Bool("json", false, "print the result as one JSON object")
	return withWork(command, func(ctx context.Context, args []string) error {
		allNew := maps.Clone(vars)
		maps.Copy(allNew, newVars)
		if err := c.compare(ctx, args[0], args[1], vars, allNew); err != nil {
			return err
		} else if *asJSON {
			return printJSON(p.stdout, &c.Comparison)
		}
		_, err := fmt.Fprint(p.stdout, c.Text(), "\n", c.balances(), "\nNothing was written, moved or remembered.\n")
		return err
	})
}

func (c *differ) compare(ctx context.Context, oldDir, newDir string, oldVars, newVars varFlags) error {
	now := time.Now().UTC()
	before, err := c.prepare(oldDir, oldVars, now)
	if err != nil {
		return err
	}
	defer before.Close()
	after, err := c.prepare(newDir, newVars, now)
	if err != nil {
		return err
	}
	defer after.Close()
	if err := c.CheckBy(slices.AppendSeq(slices.Collect(maps.Values(before.Recording.Types)), maps.Values(after.Recording.Types))); err != nil {
		return misuse{fmt.Errorf("--by: %w", err)}
	}
	if err := c.Compare(ctx, c.App, before, after); err != nil {
		return err
	}
	if !c.SameInput {
		fmt.Fprintln(c.stderr, "warning: the two have not read the same input; to give them the same, name it with --var or --input")
	}
	return nil
}

func (c *differ) prepare(dir string, vars varFlags, now time.Time) (*dryrun.Run, error) {
	w, err := c.load(dir, c.context, run.Vars(vars))
	if err != nil {
		return nil, err
	}
	if c.input != "" {
		if err := dryrun.Feed(w.Plan, c.input); err != nil {
			return nil, err
		}
	} else if w.Plan.Listens() {
		return nil, misuse{errors.New("a workflow that listens has no input of its own; name a file or a folder with --input")}
	}
	return dryrun.Recorded(w, c.context, now)
}

func (c *differ) balances() string {
	var text strings.Builder
	const layout = "  %-11s%13s%13s\n"
	fmt.Fprintf(&text, layout, "balance", "before", "after")
	line := func(label string, before, after int64) {
		if before != 0 || after != 0 || label == "in" {
			fmt.Fprintf(&text, layout, label, humanize.Comma(before), humanize.Comma(after))
		}
	}
	line("in", c.Old.In, c.New.In)
	line("created", c.Old.Created, c.New.Created)
	line("out", c.Old.Out, c.New.Out)
	line("filtered", c.Old.Filtered, c.New.Filtered)
	line("duplicates", c.Old.Duplicates, c.New.Duplicates)
	line("errors", c.Old.Errors, c.New.Errors)
	line("aggregated", c.Old.Aggregated, c.New.Aggregated)
	line("cancelled", c.Old.Cancelled, c.New.Cancelled)
	return text.String()
}
