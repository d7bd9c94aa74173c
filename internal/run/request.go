package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// Finder is the part of the store that finds what a request names.
type Finder interface {
	Run(ctx context.Context, id int64) (store.Run, error)
	Version(ctx context.Context, workflow string, number int) (store.Version, error)
}

// Lookup returns a stored run, or refuses its ID.
func Lookup(ctx context.Context, in Finder, id int64) (store.Run, error) {
	record, err := in.Run(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return record, refusal.NotFound("there is no run %d", id)
	}
	return record, err
}

// LookupVersion returns a version, the latest for the number 0, or a refusal that says what there is.
func LookupVersion(ctx context.Context, in Finder, workflow string, number int) (store.Version, error) {
	version, err := in.Version(ctx, workflow, number)
	if !errors.Is(err, store.ErrNotFound) {
		return version, err
	}
	if latest, err := in.Version(ctx, workflow, 0); err == nil {
		return version, refusal.NotFound("the workflow %s has no version %d; its latest is %d", workflow, number, latest.Number)
	}
	return version, refusal.NotFound("no workflow %q has been deployed; see weir deploy", workflow)
}

// Latest returns the latest run of a scope that was no replay. Its ID is 0 if there is none.
func Latest(ctx context.Context, in store.Runs, scope batch.Scope) (store.Run, error) {
	latest, err := in.LatestRuns(ctx)
	if err != nil {
		return store.Run{}, fmt.Errorf("find the latest run of %s: %w", scope, err)
	}
	if i := slices.IndexFunc(latest, func(r store.Run) bool { return r.Scope == scope }); i >= 0 {
		return latest[i], nil
	}
	return store.Run{}, nil
}

// CatalogFor returns what a workflow may use in the context that a request names, or refuses that name.
func (c *Cache) CatalogFor(context string) (workflow.Catalog, error) {
	catalog, err := c.In(context)
	if err != nil {
		return catalog, refusal.NotFound("%v", err)
	}
	return catalog, nil
}

// PlaceOf turns a request's choice of place and time into the store's.
func PlaceOf(p client.Place) (store.Place, store.Span) {
	place := store.Place{Workflow: p.Workflow, Context: p.Context}
	if p.Run != 0 {
		place.Runs = []int64{p.Run}
	}
	return place, store.Span{From: p.From, To: p.To}
}

// ScopesIn returns the scopes that a place chooses, of all that have had a run or been sent to.
func ScopesIn(ctx context.Context, in store.Runs, p client.Place) ([]batch.Scope, error) {
	scopes, scopesErr := in.Scopes(ctx)
	latest, runsErr := in.LatestRuns(ctx)
	if err := cmp.Or(scopesErr, runsErr); err != nil {
		return nil, fmt.Errorf("list the workflows: %w", err)
	}
	for _, record := range latest {
		for _, target := range record.Targets {
			scopes = append(scopes, batch.ScopeOf(target, record.Scope.Context()))
		}
	}
	slices.Sort(scopes)
	return slices.DeleteFunc(slices.Compact(scopes), func(scope batch.Scope) bool {
		return cmp.Or(p.Workflow, scope.Workflow()) != scope.Workflow() || cmp.Or(p.Context, scope.Context()) != scope.Context()
	}), nil
}

// Vars turns a caller's variables into those of a run.
func Vars(given map[string]client.Var) map[string]config.Var {
	vars := make(map[string]config.Var, len(given))
	for name, v := range given {
		vars[name] = config.Var{Value: v.Value, Base: v.Base}
	}
	return vars
}

// InheritVars returns the variables of an earlier run, with those that are given now.
func InheritVars(earlier map[string]config.Var, given map[string]client.Var) map[string]config.Var {
	vars := map[string]config.Var{}
	for name, v := range earlier {
		v.Inherited = true
		vars[name] = v
	}
	maps.Copy(vars, Vars(given))
	return vars
}

// Requested returns the run that a request asks for, apart from its version.
func Requested(request client.Start) (store.Run, error) {
	if slices.ContainsFunc(request.Keywords, func(k string) bool { return k == "" || len(k) > 100 || strings.ContainsFunc(k, unicode.IsControl) }) {
		return store.Run{}, refusal.Invalid("a keyword has 1 to 100 bytes, and no control character")
	}
	level := *cmp.Or(request.LogLevel, new(batch.MaxLogLevel))
	if level < 0 || level > batch.MaxLogLevel {
		return store.Run{}, refusal.Invalid("a log level is from 0 to %d, not %d", batch.MaxLogLevel, level)
	}
	return store.Run{
		Scope: batch.ScopeOf(request.Workflow, request.Context), Name: request.Name, Keywords: request.Keywords, LogLevel: level,
		Recipe: store.Recipe{Vars: Vars(request.Vars)}, Watch: request.Watch, Debug: request.Debug,
	}, nil
}

// PlanLike returns a replay with the variables that an earlier run was given, of the version that is asked for.
func PlanLike(ctx context.Context, in Finder, earlierID int64, request client.Replay) (store.Run, error) {
	earlier, err := in.Run(ctx, earlierID)
	if err != nil {
		return store.Run{}, fmt.Errorf("read run %d: %w", earlierID, err)
	}
	plan := store.Run{
		Scope: earlier.Scope, Name: "replay", LogLevel: batch.MaxLogLevel, Debug: request.Debug,
		Dir: earlier.Dir, Recipe: store.Recipe{Vars: InheritVars(earlier.Given(), request.Vars)},
	}
	number := request.Version
	switch {
	case request.SameVersion && earlier.Version == 0:
		return plan, refusal.Conflict("run %d was made from a folder, which has no versions", earlierID)
	case request.SameVersion:
		number = earlier.Version
	case number == 0 && earlier.Version == 0:
		return plan, nil
	case number != 0 && number < earlier.Version:
		return plan, refusal.Conflict("version %d is older than version %d, which rejected the entries of run %d", number, earlier.Version, earlierID)
	}
	version, err := LookupVersion(ctx, in, earlier.Scope.Workflow(), number)
	plan.Version, plan.Dir = version.Number, version.Dir
	return plan, err
}

// ReadFolder returns the absolute path of a workflow's folder, and the files in it that the workflow names.
func ReadFolder(ctx context.Context, dir string, catalog workflow.Catalog) (home string, files map[string][]byte, _ error) {
	home, names, err := workflow.FilesOf(dir, catalog)
	if err != nil {
		return "", nil, err
	}
	files = map[string][]byte{}
	for _, name := range names {
		if files[name], err = writers.ReadFile(ctx, filepath.Join(home, name)); err != nil {
			return "", nil, err
		}
	}
	return home, files, nil
}

// Describe returns a run as the API shows it.
func Describe(r store.Run) client.Run {
	vars := make(map[string]string, len(r.Vars))
	for name, v := range r.Vars {
		vars[name] = v.Value
	}
	return client.Run{
		ID: r.ID, Name: r.Name, Workflow: r.Scope.Workflow(), Version: r.Version, Context: r.Scope.Context(), Keywords: r.Keywords, Vars: vars,
		Given: DescribeVars(r.Given()), Watch: r.Watch,
		User: r.User, Schedule: r.Schedule, Restarts: r.Restarts, LogLevel: r.LogLevel,
		State: client.State(r.State), Message: r.Message, Started: r.Started, Ended: r.Ended, Held: r.Buffered,
		Summary: client.Summary{
			Batches: r.Summary.Batches, Balance: client.Balance(r.Summary.Balance), Cancelled: r.Summary.Cancelled, Outputs: r.Summary.Outputs,
		},
	}
}

// DescribeVars returns variables as a request would give them.
func DescribeVars(vars map[string]config.Var) map[string]client.Var {
	shown := make(map[string]client.Var, len(vars))
	for name, v := range vars {
		shown[name] = client.Var{Value: v.Value, Base: v.Base}
	}
	return shown
}

// DescribeVersion returns a version as the API shows it.
func DescribeVersion(v store.Version) client.Version {
	return client.Version{Workflow: v.Workflow, Number: v.Number, Deployed: v.Deployed, User: v.User}
}

// DescribeAll returns what describe makes of each stored thing.
func DescribeAll[Stored, Shown any](stored iter.Seq2[Stored, error], describe func(Stored) Shown) ([]Shown, error) {
	var all []Shown
	for thing, err := range stored {
		if err != nil {
			return nil, fmt.Errorf("read a list from the store: %w", err)
		}
		all = append(all, describe(thing))
	}
	return all, nil
}
