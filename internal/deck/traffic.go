package deck

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/internal/rerate"
	"github.com/weir/weir/internal/rerate/planning"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// Traffic is the batches that a workflow has committed in the days before Now.
type Traffic struct {
	Workflow *workflow.Workflow
	Context  string
	Vars     map[string]client.Var
	Days     int
	Now      time.Time
	// Load reads the workflow with the variables that some of the batches had.
	Load func(plan store.Run) (*workflow.Workflow, error)
}

// Cost previews a re-rate of the traffic without the report's notice, and with it. It records no run.
func (t Traffic) Cost(ctx context.Context, runs *run.Cache, r *Report) (*Cost, error) {
	plans, err := t.plans(ctx, runs.Store)
	if err != nil {
		return nil, err
	}
	if len(plans) == 0 {
		return nil, fmt.Errorf("%s has rated nothing in those days; give more with --days", t.Workflow.Name)
	}
	sums := newTally()
	without := preview{t, runs, r.Table, r.proposal.LoadBefore, sums.addWithout}
	with := preview{t, runs, r.Table, func(into *table.Table) { r.proposal.LoadAsIfInForce(into, t.Now) }, sums.addWith}
	cost := &Cost{Days: t.Days}
	for _, plan := range plans {
		batches, err := dueBatches(ctx, runs.Store, plan)
		if err != nil {
			return nil, err
		}
		for _, p := range []preview{without, with} {
			if err := p.rate(ctx, plan, batches); err != nil {
				return nil, err
			}
		}
		cost.Batches += len(batches)
	}
	cost.Outputs = sums.outputs(t.Workflow.Amounts)
	return cost, nil
}

// Changes previews a re-rate of the traffic by the workflow as it is. It also returns the number of batches, and records no run.
func (t Traffic) Changes(ctx context.Context, runs *run.Cache, by string) (_ *diff.Report, rated int, _ error) {
	plans, err := t.plans(ctx, runs.Store)
	if err != nil {
		return nil, 0, err
	}
	report := &diff.Report{By: by, SampleSize: diff.UsualSample}
	show := func(_ int64, output string, delivered, previewed *udr.Record) {
		report.Add(output, delivered, previewed)
	}
	for _, plan := range plans {
		batches, err := dueBatches(ctx, runs.Store, plan)
		if err == nil {
			err = preview{Traffic: t, runs: runs, show: show}.rate(ctx, plan, batches)
		}
		if err != nil {
			return nil, 0, err
		}
		rated += len(batches)
	}
	return report, rated, nil
}

func (t Traffic) plans(ctx context.Context, from store.Store) ([]store.Run, error) {
	if why := rerate.Check(t.Workflow.Plan); why != nil {
		return nil, fmt.Errorf("%s cannot be rated again: %w", t.Workflow.Name, why)
	}
	planner := planning.Planner{Store: from}
	return planner.Plan(ctx, client.Rerate{Workflow: t.Workflow.Name, Context: t.Context, Vars: t.Vars, From: t.Now.AddDate(0, 0, -t.Days), Preview: true})
}

// dueBatches are listed once, so that both previews have the same while a run goes on.
func dueBatches(ctx context.Context, from store.Store, plan store.Run) (batches []rerate.History, _ error) {
	for h, err := range rerate.Due(ctx, from, &plan, false) {
		if err != nil {
			return nil, err
		}
		batches = append(batches, h)
	}
	return batches, nil
}

// preview rates traffic again, with one content of a table if it names one.
type preview struct {
	Traffic
	runs  *run.Cache
	table string
	fill  func(*table.Table)
	show  pair
}

func (p preview) rate(ctx context.Context, plan store.Run, batches []rerate.History) error {
	w, err := p.Load(plan)
	if err != nil {
		return err
	}
	r, done := p.runs.Add(plan, w)
	defer done()
	if err := p.loadTables(ctx, w); err != nil {
		return err
	}
	for _, h := range batches {
		open, err := h.Find(ctx, p.runs.Store, w.Plan)
		if err != nil {
			return err
		}
		show := func(output string, before, after *udr.Record) { p.show(h.First().TxnID, output, before, after) }
		rating := rerate.Rating{History: h, Store: p.runs.Store, Run: r, Open: open, Show: show}
		if _, err := rating.Preview(ctx, false); err != nil {
			return fmt.Errorf("%s: %w", h, err)
		}
	}
	return nil
}

func (p preview) loadTables(ctx context.Context, w *workflow.Workflow) error {
	for _, t := range w.Tables {
		if t.Name() == p.table {
			p.fill(t.Table)
			continue
		}
		content, err := t.Read(ctx)
		if err == nil {
			err = t.Load(content)
		}
		if err != nil {
			return fmt.Errorf("table %s: %w", t.Name(), err)
		}
	}
	return nil
}
