// Package planning turns a request to rate again into runs, and checks those against their preview.
// It must not know who carries them out, or how a batch is corrected.
package planning

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/rerate"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Planner plans re-rates.
type Planner struct {
	Store store.Store
	// Ledger may be nil for one that only previews.
	Ledger ledger.Reader
}

// Plan returns a run, apart from its version, for each set of variables that the chosen batches are to have.
func (pl *Planner) Plan(ctx context.Context, request client.Rerate) (plans []store.Run, _ error) {
	scope := batch.ScopeOf(request.Workflow, request.Context)
	asked := store.Rerate{
		Span: store.Span{From: request.From, To: request.To}, Sources: request.Sources, TxnIDs: request.TxnIDs,
		Reason: request.Reason, Force: request.Force, Preview: request.Preview, By: request.By, Previewed: request.Previewed,
	}
	if err := pl.requirePublished(ctx, scope, asked); err != nil {
		return nil, err
	}
	preview, err := pl.earlierPreview(ctx, scope, request.Previewed)
	if err != nil {
		return nil, err
	}
	if preview != nil {
		asked.Until = preview.Until
	}
	generations, err := pl.generationsBehind(ctx, scope, &asked)
	if err != nil {
		return nil, err
	}
	if preview != nil && preview.Chosen != asked.Chosen {
		return nil, refusal.Conflict("the batches are not those of the preview, or have been corrected since; preview again")
	}
	namesTable := map[string]bool{}
	for _, generation := range generations {
		earlier, err := run.Lookup(ctx, pl.Store, generation.Run)
		if err != nil {
			return nil, err
		}
		recipe := earlier.AsOf(generation.Restarts).Recipe
		for name, v := range recipe.Vars {
			for _, source := range earlier.TableSources {
				namesTable[name] = namesTable[name] || v.Value != "" && strings.HasSuffix(source, path.Base(v.Value))
			}
		}
		vars := run.InheritVars(recipe.Given(), request.Vars)
		i := slices.IndexFunc(plans, func(p store.Run) bool { return maps.Equal(p.Vars, vars) })
		if i < 0 {
			plan := store.Run{Scope: scope, Name: "rerate", LogLevel: batch.MaxLogLevel, Recipe: store.Recipe{Vars: vars}, Rerate: new(asked)}
			i = len(plans)
			plans = append(plans, plan)
			if asked.Preview {
				plans[i].Name = "preview"
			}
		}
		plans[i].Rerate.Generations = append(plans[i].Rerate.Generations, generation)
	}
	for i, plan := range plans {
		for _, other := range slices.Delete(slices.Clone(plans), i, i+1) {
			plan.Rerate.Others = append(plan.Rerate.Others, other.Rerate.Generations...)
			for name, names := range namesTable {
				if names && plan.Vars[name] != other.Vars[name] {
					plan.Rerate.Mixed = name
				}
			}
		}
	}
	return plans, pl.requireNoRerate(ctx, scope, asked.Preview)
}

// generationsBehind returns the generations of runs that last rated the chosen batches. It refuses a name that matches none.
// It notes in asked which those batches are, and keeps a preview to them.
func (pl *Planner) generationsBehind(ctx context.Context, scope batch.Scope, asked *store.Rerate) (generations []batch.Generation, _ error) {
	known := map[batch.Generation]bool{}
	txnIDs := slices.Clone(asked.TxnIDs)
	sources := slices.Clone(asked.Sources)
	chosen := sha256.New()
	var newest time.Time
	for h, err := range rerate.Chosen(ctx, pl.Store, scope, asked) {
		if err != nil {
			return nil, fmt.Errorf("choose the batches: %w", err)
		}
		first, basis := h.First(), h.Latest().Basis
		if first.Basis == nil {
			return nil, refusal.Conflict("%s kept no trail, so nobody can tell which of its records were duplicates; choose other batches", h)
		}
		fmt.Fprintln(chosen, first.TxnID, h.Latest().TxnID)
		if first.Committed.After(newest) {
			newest = first.Committed
		}
		if !known[basis.Generation] {
			known[basis.Generation] = true
			generations = append(generations, basis.Generation)
		}
		txnIDs = slices.DeleteFunc(txnIDs, func(id int64) bool { return id == first.TxnID })
		sources = slices.DeleteFunc(sources, func(name string) bool { return name == first.Source || name == path.Base(first.Source) })
	}
	asked.Chosen = hex.EncodeToString(chosen.Sum(nil))
	if asked.Preview {
		asked.Until = newest
	}
	switch {
	case len(txnIDs) > 0:
		return nil, refusal.NotFound("%s has no batch %d that rated a source, among those that are chosen; see weir audit", scope.Workflow(), txnIDs[0])
	case len(sources) > 0:
		return nil, refusal.NotFound("%s has no batch of the source %q, among those that are chosen; see weir audit --by source", scope.Workflow(), sources[0])
	}
	return generations, nil
}

// requirePublished refuses to pass over a batch that has no audit yet, and is stuck. The re-rate
// would deliver it at its old prices, and not correct it.
func (pl *Planner) requirePublished(ctx context.Context, scope batch.Scope, asked store.Rerate) error {
	if pl.Ledger == nil || len(asked.TxnIDs) > 0 {
		return nil
	}
	txns, err := pl.Ledger.Txns(ctx, scope)
	if err != nil {
		return fmt.Errorf("list the batches under way: %w", err)
	}
	for _, b := range txns {
		isStuck := b.State == ledger.Committed && (b.Failure != nil || !b.Claimed && !asked.Preview)
		isNamed := len(asked.Sources) == 0 || slices.Contains(asked.Sources, b.Source.Name) || slices.Contains(asked.Sources, path.Base(b.Source.Name))
		isInSpan := !b.CommittedAt.Before(asked.From) && (asked.To.IsZero() || b.CommittedAt.Before(asked.To))
		if b.Kind == batch.KindSources && isStuck && isNamed && isInSpan {
			return refusal.Conflict("batch %d, of %s, has committed but is not published yet, so it could not be corrected; run the workflow first",
				b.Attempt.TxnID, b.Source.Name)
		}
	}
	return nil
}

// requireNoRerate keeps two requests from taking turns at the same batches. That would be
// safe, but nobody could say which deck each ends with.
func (pl *Planner) requireNoRerate(ctx context.Context, scope batch.Scope, preview bool) error {
	active, err := pl.Store.ActiveRuns(ctx)
	if err != nil {
		return fmt.Errorf("list the active runs: %w", err)
	}
	for _, other := range active {
		if !preview && other.Scope == scope && other.Rerate != nil && !other.IsPreview() {
			return refusal.Conflict("run %d is rating %s again; wait for it, or end it with weir stop %[1]d", other.ID, scope.Workflow())
		}
	}
	return nil
}

// Preview returns the report that a run has left.
func (pl *Planner) Preview(ctx context.Context, id int64) (json.RawMessage, error) {
	record, err := run.Lookup(ctx, pl.Store, id)
	if err != nil {
		return nil, err
	}
	report, err := pl.Store.File(ctx, record.Preview)
	if errors.Is(err, store.ErrNotFound) {
		return nil, refusal.NotFound("run %d has left no preview", id)
	}
	return report, err
}

// earlierPreview returns what the preview that a re-rate names was asked, or nil if it names none.
func (pl *Planner) earlierPreview(ctx context.Context, scope batch.Scope, runs []int64) (*store.Rerate, error) {
	var asked *store.Rerate
	for _, id := range runs {
		preview, err := run.Lookup(ctx, pl.Store, id)
		if err != nil {
			return nil, err
		}
		if preview.Scope != scope || preview.Preview == "" {
			return nil, refusal.Conflict("run %d is no finished preview of %s", id, scope.Workflow())
		}
		asked = preview.Rerate
	}
	return asked, nil
}

// RequireAsPreviewed refuses a re-rate whose files, variables or tables are not those of its preview.
func (pl *Planner) RequireAsPreviewed(ctx context.Context, record *store.Run) error {
	if record.Rerate == nil || len(record.Rerate.Previewed) == 0 {
		return nil
	}
	for _, id := range record.Rerate.Previewed {
		preview, err := run.Lookup(ctx, pl.Store, id)
		if err != nil {
			return err
		}
		if preview.RatesAs(record) && maps.Equal(preview.Tables, record.Tables) {
			return nil
		}
	}
	return refusal.Conflict("the tables, files or variables of %s have changed since the preview; preview again", record.Scope.Workflow())
}

// Reports is a server or a [Planner].
type Reports interface {
	Preview(ctx context.Context, run int64) (json.RawMessage, error)
}

// MergePreviews joins the reports that the runs of one preview have left.
func MergePreviews(ctx context.Context, from Reports, runs []client.Run) (*diff.Report, error) {
	all := &diff.Report{SampleSize: diff.UsualSample}
	for _, ended := range runs {
		stored, err := from.Preview(ctx, ended.ID)
		if err != nil {
			return nil, err
		}
		var part diff.Report
		if err := json.Unmarshal(stored, &part); err != nil {
			return nil, fmt.Errorf("read the preview of run %d: %w", ended.ID, err)
		}
		all.By = part.By
		all.Merge(&part)
	}
	return all, nil
}

// MergedPreview is [MergePreviews] as JSON.
func (pl *Planner) MergedPreview(ctx context.Context, ids []int64) (json.RawMessage, error) {
	runs := make([]client.Run, len(ids))
	for i, id := range ids {
		runs[i].ID = id
	}
	report, err := MergePreviews(ctx, pl, runs)
	if err != nil {
		return nil, err
	}
	return json.Marshal(report)
}
