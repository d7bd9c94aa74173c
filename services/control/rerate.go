package control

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

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/rerate"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

func (s *Service) addCorrectionRoutes(api huma.API) {
	route(api, op(viewer, "GET /traces", "Find what became of the records with a key"),
		func(ctx context.Context, in *client.TraceQuery) ([]client.Ending, error) { return s.trace(ctx, *in) })
	command(api, op(operator, "POST /rerates", "Rate batches again, and correct what differs"), s.rerate)
	route(api, op(viewer, "GET /rerates/{id}/preview", "Get the report of a run that was a preview"),
		func(ctx context.Context, in *byID) (json.RawMessage, error) { return s.Preview(ctx, in.ID) })
}

func (s *Service) rerate(ctx context.Context, request client.Rerate) ([]client.Run, error) {
	version, err := s.findVersion(ctx, request.Workflow, max(request.Version, 0))
	if err != nil {
		return nil, err
	}
	if request.Files != nil && !maps.Equal(request.Files, version.Files) {
		return nil, conflict("the folder differs from %s@%d, by which the server would rate; deploy it first", version.Workflow, version.Number)
	}
	plans, err := s.PlanRerate(ctx, request)
	if err != nil {
		return nil, err
	}
	for i := range plans {
		plans[i].Version = version.Number
	}
	return s.serveAll(ctx, plans)
}

// PlanRerate returns a run, apart from its version, for each set of variables that the chosen batches are to have.
func (s *Service) PlanRerate(ctx context.Context, request client.Rerate) (plans []store.Run, _ error) {
	scope := batch.ScopeOf(request.Workflow, request.Context)
	asked := store.Rerate{
		Span: store.Span{From: request.From, To: request.To}, Sources: request.Sources, TxnIDs: request.TxnIDs,
		Reason: request.Reason, Force: request.Force, Preview: request.Preview, By: request.By, Previewed: request.Previewed,
	}
	preview, err := s.earlierPreview(ctx, scope, request.Previewed)
	if err != nil {
		return nil, err
	}
	if preview != nil {
		asked.Until = preview.Until
	}
	turns, err := s.turnsBehind(ctx, scope, &asked)
	if err != nil {
		return nil, err
	}
	if preview != nil && preview.Chosen != asked.Chosen {
		return nil, conflict("the batches are not those of the preview, or have been corrected since; preview again")
	}
	namesTable := map[string]bool{}
	for _, turn := range turns {
		earlier, err := s.findRun(ctx, turn.Run)
		if err != nil {
			return nil, err
		}
		recipe := earlier.AsOf(turn.Restarts).Recipe
		for name, v := range recipe.Vars {
			for _, source := range earlier.TableSources {
				namesTable[name] = namesTable[name] || v.Value != "" && strings.HasSuffix(source, path.Base(v.Value))
			}
		}
		maps.DeleteFunc(recipe.Vars, func(name string, _ config.Var) bool { return !slices.Contains(recipe.Overridden, name) })
		vars := inherit(recipe.Vars, request.Vars)
		i := slices.IndexFunc(plans, func(p store.Run) bool { return maps.Equal(p.Vars, vars) })
		if i < 0 {
			plan := store.Run{Scope: scope, Name: "rerate", LogLevel: batch.MaxLogLevel, Recipe: store.Recipe{Vars: vars}, Rerate: new(asked)}
			i, plans = len(plans), append(plans, plan)
			if asked.Preview {
				plans[i].Name = "preview"
			}
		}
		plans[i].Rerate.Generations = append(plans[i].Rerate.Generations, turn)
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
	return plans, s.requireNoRerate(ctx, scope, asked.Preview)
}

// turnsBehind returns those that last rated the chosen batches. It refuses a name that matches none.
// It notes in asked which those batches are, and keeps a preview to them.
func (s *Service) turnsBehind(ctx context.Context, scope batch.Scope, asked *store.Rerate) (turns []batch.Generation, _ error) {
	known := map[batch.Generation]bool{}
	txnIDs := slices.Clone(asked.TxnIDs)
	sources := slices.Clone(asked.Sources)
	chosen := sha256.New()
	var newest time.Time
	for h, err := range rerate.Chosen(ctx, s.Store, scope, asked) {
		if err != nil {
			return nil, err
		}
		first, basis := h.First(), h.Latest().Basis
		if first.Basis == nil {
			return nil, conflict("%s kept no trail, so nobody can tell which of its records were duplicates; choose other batches", h)
		}
		fmt.Fprintln(chosen, first.TxnID, h.Latest().TxnID)
		if first.Committed.After(newest) {
			newest = first.Committed
		}
		if !known[basis.Generation] {
			known[basis.Generation], turns = true, append(turns, basis.Generation)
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
		return nil, missing("%s has no batch %d that rated a source, among those that are chosen; see weir audit", scope.Workflow(), txnIDs[0])
	case len(sources) > 0:
		return nil, missing("%s has no batch of the source %q, among those that are chosen; see weir audit --by source", scope.Workflow(), sources[0])
	}
	return turns, nil
}

// requireNoRerate keeps two requests from taking turns at the same batches. That would be
// safe, but nobody could say which deck each ends with.
func (s *Service) requireNoRerate(ctx context.Context, scope batch.Scope, preview bool) error {
	active, err := s.Store.ActiveRuns(ctx)
	for _, other := range active {
		if !preview && other.Scope == scope && other.Rerate != nil && !other.IsPreview() {
			return conflict("run %d is rating %s again; wait for it, or end it with weir stop %[1]d", other.ID, scope.Workflow())
		}
	}
	return err
}

// Preview returns the report that a run has left.
func (s *Service) Preview(ctx context.Context, id int64) (json.RawMessage, error) {
	record, err := s.findRun(ctx, id)
	if err != nil {
		return nil, err
	}
	report, err := s.Store.File(ctx, record.Preview)
	if errors.Is(err, store.ErrNotFound) {
		return nil, missing("run %d has left no preview", id)
	}
	return report, err
}
