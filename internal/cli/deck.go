package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/deck"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// maxDays is far longer than any audit is kept.
const maxDays = 36_500

// deckDiffer carries out one weir deck diff.
type deckDiffer struct {
	*target
	traffic deck.Traffic
	table   string
	json    bool
}

func (p *program) deckCommand() *cobra.Command {
	return group("deck", "See what a carrier's new notice would do to a rate deck", p.deckDiffCommand())
}

func (p *program) deckDiffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff DIR NOTICE",
		Short: "Show what a notice raises, lowers, adds and removes, and what it would have cost",
		Long: "Compare a table with what it becomes by NOTICE, and rate the last days' traffic by both. Nothing is changed.\n" +
			"NOTICE may be in the table's folder already. For a table that is one file, it is the new file.",
		Example: "  weir deck diff examples/rate-calls examples/rate-calls/rates-fixed.csv --days 30",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("expected two arguments, the workflow's folder and the notice, but got %d", len(args))
			}
			return nil
		},
	}
	d := &deckDiffer{target: &target{program: p, command: command}}
	d.traffic.Vars = varFlag(command)
	contextFlag(command, &d.traffic.Context)
	dataFlag(command, &d.data)
	flags := command.Flags()
	flags.StringVar(&d.table, "table", "", "the `name` of the table, if several have prefixes")
	flags.IntVar(&d.traffic.Days, "days", 7, "price the batches that committed in the last `N` days")
	flags.BoolVar(&d.json, "json", false, "print the result as one JSON object")
	return withWork(command, func(ctx context.Context, args []string) error { return d.diff(ctx, args[0], args[1]) })
}

func (d *deckDiffer) diff(ctx context.Context, dir, notice string) error {
	if d.traffic.Days < 1 || d.traffic.Days > maxDays {
		return misuse{fmt.Errorf("--days is a number from 1 to %d", maxDays)}
	}
	w, err := d.load(dir, d.traffic.Context, run.Vars(d.traffic.Vars))
	if err != nil {
		return err
	}
	report, err := deck.Diff(ctx, w, d.table, notice)
	if err != nil {
		return err
	}
	report.Cost, err = d.cost(ctx, dir, w, report)
	if errors.Is(err, context.Canceled) {
		return err
	}
	if err != nil {
		report.NoCost = err.Error()
	}
	if d.json {
		return printJSON(d.stdout, report)
	}
	return printDeckReport(d.stdout, report, d.traffic.Days)
}

func (d *deckDiffer) cost(ctx context.Context, dir string, w *workflow.Workflow, report *deck.Report) (*deck.Cost, error) {
	if err := d.findData(ctx, dir, w.Name, nil); err != nil {
		return nil, err
	}
	d.traffic.Workflow = w
	d.traffic.Now = time.Now()
	d.traffic.Load = func(plan store.Run) (*workflow.Workflow, error) {
		return d.loadQuietly(dir, d.traffic.Context, plan.Vars)
	}
	return d.DeckCost(ctx, d.data, d.traffic, report)
}
