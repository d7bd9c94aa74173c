package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/internal/rerate/planning"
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

func (p *program) rerateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rerate DIR",
		Short: "Rate again what was delivered, and deliver reversals and replacements",
		Long: "Read the sources of earlier batches again, and compare what was delivered with what the workflow gives now.\n" +
			"A batch keeps the variables that were given when it was last rated, unless --var sets them.\n" +
			"On a server, DIR must have been deployed, and NAME[@VERSION] may stand in its place.",
		Example: "  weir rerate examples/rate-calls --from 7d --var rates=right.csv --preview --by account",
		Args:    oneArgument("the workflow's folder"),
	}
	r := &rerater{result: newResult(p.onFolder(command))}
	flags := command.Flags()
	r.title = "rerate"
	r.request.Vars = varFlag(command)
	contextFlag(command, &r.request.Context)
	flags.Func("from", "only the batches that committed from this `time` on: 2026-03-26, 2026-03-26T14:30 in UTC, or an age such as 7d", timeFlag(&r.request.From, false))
	flags.Func("to", "only those before this `time`; a date includes its day", timeFlag(&r.request.To, true))
	flags.StringArrayVar(&r.request.Sources, "source", nil, "only those of the source with this `name`; may be repeated")
	flags.Int64SliceVar(&r.request.TxnIDs, "txn", nil, "only the batches with these `TxnIDs`")
	flags.StringVar(&r.request.Reason, "reason", "", "`why`, for the audit")
	flags.BoolVar(&r.request.Force, "force", false, "correct what can be, and only warn of what would stay wrong")
	flags.BoolVar(&r.request.Preview, "preview", false, "show what would be corrected, and commit nothing")
	flags.StringVar(&r.request.By, "by", "", "group the changes of a preview by this `field` of the output")
	return withWork(command, func(ctx context.Context, args []string) error {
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
}

func (r *rerater) throughFolder(ctx context.Context, dir string) (err error) {
	if r.request.Workflow, err = workflow.NameOf(dir, r.Catalog); err != nil {
		return err
	}
	if err := r.findData(ctx, dir, r.request.Workflow, nil); err != nil {
		return err
	}
	if err := app.RequireData(r.data); err != nil {
		return err
	}
	rerate := func(m *app.Machine) error {
		runs, err := m.Rerate(ctx, r.request, r.folder(dir))
		r.explainIdle(runs)
		return err
	}
	if !r.request.Preview {
		return r.of(ctx, rerate)
	}
	var report *diff.Report
	err = r.OnMachine(ctx, r.data, func(m *app.Machine) (err error) {
		if err := rerate(m); err != nil {
			return err
		}
		report, err = planning.MergePreviews(ctx, m.Control.Rerates, m.Runs)
		return err
	})
	return r.printPreview(report, err)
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
	return r.printPreview(planning.MergePreviews(ctx, c, runs))
}

// nameVersion takes a folder, whose files the server must have, or the name of what it has.
func (r *rerater) nameVersion(ctx context.Context, named string) error {
	if _, err := os.Stat(named); err != nil && !strings.Contains(named, "/") {
		var start client.Start
		err := parseWorkflow(named, &start)
		r.request.Workflow, r.request.Version = start.Workflow, start.Version
		return err
	}
	_, files, err := run.ReadFolder(ctx, named, r.Catalog)
	if err != nil {
		return err
	}
	r.request.Files = map[string]string{}
	for name, content := range files {
		r.request.Files[name] = store.Checksum(content)
	}
	r.request.Workflow, err = workflow.NameOf(named, r.Catalog)
	return err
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
