package console

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

// maxUncollected is the most files that are named for one collector, beside those that it passes over.
const maxUncollected = 200

// Folders looks into those that workflows collect from, and takes nothing.
type Folders struct {
	Overview *Overview
	Ledger   ledger.Reader
	Cache    *run.Cache
}

// Uncollected is a file that no run is about to take.
type Uncollected struct {
	Workflow  string `json:"workflow"`
	Context   string `json:"context"`
	Collector string `json:"collector"`
	Name      string `json:"name" doc:"Empty if the folder cannot be looked into."`
	Reason    string `json:"reason"`
	Ready     bool   `json:"ready" doc:"A run would take it."`
}

// FolderQuery chooses workflows.
type FolderQuery struct {
	Workflow string `query:"workflow"`
}

// Uncollected goes by the run that watches, or else by the latest version with the latest run's variables.
func (f *Folders) Uncollected(ctx context.Context, q *FolderQuery) ([]Uncollected, error) {
	workflows, err := f.Overview.Workflows(ctx)
	if err != nil {
		return nil, err
	}
	all := []Uncollected{}
	for _, w := range workflows {
		if q.Workflow != "" && q.Workflow != w.Name {
			continue
		}
		found, err := f.uncollectedOf(ctx, w)
		if err != nil {
			found = append(found, Uncollected{Reason: err.Error()})
		}
		for _, each := range found {
			each.Workflow, each.Context = w.Name, w.Context
			all = append(all, each)
		}
	}
	return all, ctx.Err()
}

func (f *Folders) uncollectedOf(ctx context.Context, of WorkflowState) (all []Uncollected, _ error) {
	record, err := f.collectingRun(ctx, of)
	if err != nil {
		return nil, err
	}
	w, release, err := f.Cache.Load(ctx, record)
	if err != nil {
		return nil, fmt.Errorf("the workflow cannot be loaded: %w", err)
	}
	defer release()
	defer w.Plan.Close()
	for _, collector := range w.Plan.Collectors() {
		found, err := f.survey(ctx, record.Scope, collector, len(of.Active) == 0)
		if err != nil {
			found = append(found, Uncollected{Reason: "the control service cannot look into its folder: " + err.Error()})
		}
		for _, each := range found {
			each.Collector = collector.Name
			all = append(all, each)
		}
	}
	return all, nil
}

func (f *Folders) collectingRun(ctx context.Context, of WorkflowState) (store.Run, error) {
	if i := slices.IndexFunc(of.Active, func(r client.Run) bool { return r.Watch }); i >= 0 {
		return run.Lookup(ctx, f.Cache.Store, of.Active[i].ID)
	}
	scope := batch.ScopeOf(of.Name, of.Context)
	latest, err := run.Latest(ctx, f.Cache.Store, scope)
	if err != nil || of.Version == 0 {
		return latest, err
	}
	version, err := run.LookupVersion(ctx, f.Cache.Store, of.Name, of.Version)
	vars := version.Vars
	if latest.ID != 0 {
		vars = latest.Given()
	}
	return store.Run{Scope: scope, Version: of.Version, Dir: version.Dir, Recipe: store.Recipe{Vars: run.InheritVars(vars, nil)}}, err
}

// survey lists what is ready, too, if no run is there to tell of it.
func (f *Folders) survey(ctx context.Context, scope batch.Scope, collector plan.Collector, isIdle bool) (all []Uncollected, _ error) {
	surveyor, surveys := collector.Collector.(plan.Surveyor)
	if !surveys {
		return nil, nil
	}
	marks, err := f.Ledger.Marks(ctx, scope, collector.Name)
	if err != nil {
		return nil, err
	}
	scan, err := collector.Scan(ctx, marks)
	if err != nil {
		return nil, err
	}
	if isIdle {
		all = awaitingRun(scan)
	}
	passed, err := surveyor.PassedOver(scan, marks)
	for _, name := range slices.Sorted(maps.Keys(passed)) {
		all = append(all, Uncollected{Name: name, Reason: passed[name]})
	}
	return all, err
}

func awaitingRun(scan agent.Scan) (all []Uncollected) {
	const reason = "no run is collecting"
	for _, source := range scan.Ready {
		all = append(all, Uncollected{Name: source.Name, Reason: reason, Ready: true})
	}
	for _, wait := range scan.Waiting {
		all = append(all, Uncollected{Name: wait.Name, Reason: reason + ", and one would wait for " + wait.Reason, Ready: true})
	}
	return all[:min(len(all), maxUncollected)]
}
