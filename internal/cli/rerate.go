package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// rerater carries out one weir rerate.
type rerater struct {
	*result
	request client.Rerate
}

func (a *app) rerateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rerate DIR",
		Short: "Rate again what was delivered, and deliver reversals and replacements",
		Long: "Read the sources of earlier batches again, and compare what was delivered with what the workflow gives now.\n" +
			"A batch keeps the variables that were given when it was last rated, unless --var sets them.\n" +
			"On a server, DIR must have been deployed, and NAME[@VERSION] may stand in its place.",
		Example: "  weir rerate examples/rate-calls --from 7d --var rates=right.csv --preview --by account",
		Args:    oneArgument("the workflow's folder"),
	}
	r := &rerater{result: newResult(a.onFolder(command))}
	flags := command.Flags()
	r.title, r.request.Vars = "rerate", varFlag(command)
	contextFlag(command, &r.request.Context)
	flags.Func("from", "only the batches that committed from this `time` on: 2026-03-26, 2026-03-26T14:30 in UTC, or an age such as 7d", timeFlag(&r.request.From, false))
	flags.Func("to", "only those before this `time`; a date includes its day", timeFlag(&r.request.To, true))
	flags.StringArrayVar(&r.request.Sources, "source", nil, "only those of the source with this `name`; may be repeated")
	flags.Int64SliceVar(&r.request.TxnIDs, "txn", nil, "only the batches with these `TxnIDs`")
	flags.StringVar(&r.request.Reason, "reason", "", "`why`, for the audit")
	flags.BoolVar(&r.request.Force, "force", false, "correct what can be, and only warn of what would stay wrong")
	flags.BoolVar(&r.request.Preview, "preview", false, "show what would be corrected, and commit nothing")
	flags.StringVar(&r.request.By, "by", "", "group the changes of a preview by this `field` of the output")
	command.RunE = action(func(ctx context.Context, args []string) error {
		if r.request.By != "" && !r.request.Preview {
			return misuse{errors.New("--by is only for --preview")}
		}
		for i, source := range r.request.Sources {
			r.request.Sources[i] = sourceName(source)
		}
		c, err := r.connect()
		switch {
		case err != nil:
			return err
		case c != nil:
			return r.throughServer(ctx, c, args[0])
		}
		return r.throughFolder(ctx, args[0])
	})
	return command
}

func (r *rerater) throughFolder(ctx context.Context, dir string) (err error) {
	if r.request.Workflow, err = workflow.NameOf(dir, r.catalog); err != nil {
		return err
	}
	if err := r.findData(ctx, dir, r.request.Workflow, nil); err != nil {
		return err
	}
	if err := requireData(r.data); err != nil {
		return err
	}
	if !r.request.Preview {
		return r.of(ctx, r.data, func(m *machine) error { return r.carryOut(ctx, m, dir) })
	}
	var report *diff.Report
	err = r.onMachine(ctx, r.data, func(m *machine) (err error) {
		if err = r.carryOut(ctx, m, dir); err == nil {
			report, err = mergePreviews(ctx, m.control, m.runs)
		}
		return err
	})
	return r.printPreview(report, err)
}

func (r *rerater) carryOut(ctx context.Context, m *machine, dir string) error {
	plans, err := m.control.PlanRerate(ctx, r.request)
	r.explainIdle(len(plans))
	if err != nil {
		return err
	}
	for _, plan := range plans {
		w, err := r.load(dir, r.request.Context, plan.Vars)
		if err == nil {
			err = m.execute(ctx, plan, w, false, func(r *run.Run) error {
				_, err := m.collector.Begin(r).Collect(ctx)
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rerater) explainIdle(runs int) {
	r.idle = "rerate: nothing to correct: the batches were last rated by these very files, tables and variables\n"
	if runs == 0 {
		r.idle = "rerate: nothing to correct: no batch is chosen; --from and --to are the times of commits, and not of records\n"
	}
}

func (r *rerater) throughServer(ctx context.Context, c *client.Client, named string) error {
	if err := r.nameVersion(ctx, named); err != nil {
		return err
	}
	runs, err := c.Rerate(ctx, r.request)
	r.explainIdle(len(runs))
	if err != nil {
		return err
	} else if !r.request.Preview {
		return r.await(ctx, c, runs...)
	}
	for _, started := range runs {
		if ended, err := r.awaitRun(ctx, c, started); err != nil {
			return err
		} else if !isDone(ended.State) {
			return fmt.Errorf("run %d is %s: %s", ended.ID, ended.State, ended.Message)
		}
	}
	return r.printPreview(mergePreviews(ctx, c, runs))
}

// nameVersion takes a folder, whose files the server must have, or the name of what it has.
func (r *rerater) nameVersion(ctx context.Context, named string) error {
	if _, err := os.Stat(named); err != nil && !strings.Contains(named, "/") {
		var start client.Start
		err := parseWorkflow(named, &start)
		r.request.Workflow, r.request.Version = start.Workflow, start.Version
		return err
	}
	_, files, err := r.readFolder(ctx, named)
	if err != nil {
		return err
	}
	r.request.Files = map[string]string{}
	for name, content := range files {
		r.request.Files[name] = store.Checksum(content)
	}
	r.request.Workflow, err = workflow.NameOf(named, r.catalog)
	return err
}

// previewSource is a server, or the control service of a data folder.
type previewSource interface {
	Preview(ctx context.Context, run int64) (json.RawMessage, error)
}

func mergePreviews(ctx context.Context, from previewSource, runs []client.Run) (*diff.Report, error) {
	all := &diff.Report{SampleSize: diff.UsualSample}
	for _, ended := range runs {
		var part diff.Report
		stored, err := from.Preview(ctx, ended.ID)
		if err == nil {
			err = json.Unmarshal(stored, &part)
		}
		if err != nil {
			return nil, err
		}
		all.By = part.By
		all.Merge(&part)
	}
	return all, nil
}

func (r *rerater) printPreview(report *diff.Report, err error) error {
	if err != nil {
		return err
	} else if r.json {
		return printJSON(r.stdout, report)
	}
	if len(report.Outputs) == 0 {
		r.explainIdle(0)
		_, err = fmt.Fprint(r.stdout, r.idle)
		return err
	}
	_, err = fmt.Fprint(r.stdout, report.Text(), "\nThis was a preview: nothing was corrected.\n")
	return err
}
