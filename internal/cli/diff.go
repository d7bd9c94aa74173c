package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/dryrun"
	"github.com/weir/weir/internal/dryrun/diff"
)

// comparison is the work and the result of weir diff.
type comparison struct {
	diff.Report
	Old dryrun.Counts `json:"old"`
	New dryrun.Counts `json:"new"`

	app            *app
	context, input string
	now            time.Time
}

func (a *app) diffCommand() *cobra.Command {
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
	c := &comparison{app: a}
	vars := varFlag(command)
	newVars := varFlags{}
	flags := command.Flags()
	flags.Var(newVars, "new-var", "set a variable of NEW alone")
	contextFlag(command, &c.context)
	flags.StringVar(&c.input, "input", "", "read this file or `folder` in place of the collectors")
	flags.StringVar(&c.By, "by", "", "group the changes by this `field` of the output")
	flags.IntVar(&c.SampleSize, "show", diff.UsualSample, "how many of each forwarder's differing records to show")
	asJSON := flags.Bool("json", false, "print the result as one JSON object")
	command.RunE = action(func(ctx context.Context, args []string) error {
		allNew := maps.Clone(vars)
		maps.Copy(allNew, newVars)
		if err := c.compare(ctx, args[0], args[1], vars, allNew); err != nil {
			return err
		} else if *asJSON {
			return printJSON(a.stdout, c)
		}
		_, err := fmt.Fprint(a.stdout, c.Text(), "\n", c.balances(), "\nNothing was written, moved or remembered.\n")
		return err
	})
	return command
}

func (c *comparison) compare(ctx context.Context, oldDir, newDir string, oldVars, newVars varFlags) error {
	c.now = time.Now().UTC()
	before, err := c.prepare(oldDir, oldVars)
	if err != nil {
		return err
	}
	defer before.discard()
	after, err := c.prepare(newDir, newVars)
	if err != nil {
		return err
	}
	defer after.discard()
	if err := c.CheckBy(slices.AppendSeq(slices.Collect(maps.Values(before.Types)), maps.Values(after.Types))); err != nil {
		return misuse{fmt.Errorf("--by: %w", err)}
	}
	oldInput, err := c.perform(ctx, before)
	if err != nil {
		return fmt.Errorf("the old workflow: %w", err)
	}
	newInput, err := c.perform(ctx, after)
	if err != nil {
		return fmt.Errorf("the new workflow: %w", err)
	}
	c.Old, c.New = before.counts, after.counts
	if !slices.Equal(oldInput, newInput) {
		fmt.Fprintln(c.app.stderr, "warning: the two have not read the same input; to give them the same, name it with --var or --input")
	}
	return dryrun.Pair(ctx, before.Recording, after.Recording, c.Add)
}

func (c *comparison) prepare(dir string, vars varFlags) (*take, error) {
	w, err := c.app.load(dir, c.context, vars.stored())
	switch {
	case err != nil:
	case c.input != "":
		err = dryrun.Feed(w.Plan, c.input)
	case w.Plan.Listens():
		err = misuse{errors.New("a workflow that listens has no input of its own; name a file or a folder with --input")}
	}
	if err != nil {
		return nil, err
	}
	return newTake(w, c.now)
}

// perform returns the checksums of what a take has read.
func (c *comparison) perform(ctx context.Context, t *take) (checksums []uint64, err error) {
	err = c.app.perform(ctx, t, c.context, func(m *machine) error {
		for _, collector := range t.workflow.Plan.Collectors() {
			marks, err := m.collector.Ledger.Marks(ctx, batch.ScopeOf(t.workflow.Name, c.context), collector.Name)
			if err != nil {
				return err
			}
			for _, mark := range marks {
				checksums = append(checksums, mark.Position.Checksum)
			}
		}
		return nil
	})
	slices.Sort(checksums)
	return checksums, err
}

func (c *comparison) balances() string {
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
