package runs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// Versions keeps the deployed versions of workflows.
type Versions struct {
	Store Store
	Cache *run.Cache
}

// List returns the versions of all workflows.
func (vs *Versions) List(ctx context.Context) (all []client.Version, err error) {
	stored, err := vs.Store.Versions(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the versions: %w", err)
	}
	for _, version := range stored {
		all = append(all, run.DescribeVersion(version))
	}
	return all, nil
}

// Deploy checks the files of a folder with this service's agents, and keeps them as a version.
func (vs *Versions) Deploy(ctx context.Context, d client.Deployment) (client.Version, error) {
	return vs.deploy(ctx, d, false, vs.folderFollows)
}

// DeployEdited deploys files that were made by editing a version of a workflow.
func (vs *Versions) DeployEdited(ctx context.Context, d client.Deployment, workflow string, version int) (client.Version, error) {
	return vs.deploy(ctx, d, true, func(_ context.Context, _, latest store.Version) error {
		if latest.Workflow == workflow && latest.Number == version {
			return nil
		}
		return refusal.Conflict("the draft was not made from %s, and would undo it; make your edits to that version, or confirm that the draft replaces version %d",
			describeVersion(latest), latest.Number)
	})
}

func (vs *Versions) deploy(ctx context.Context, d client.Deployment, edited bool, follows succession) (client.Version, error) {
	if !filepath.IsAbs(d.Dir) {
		return client.Version{}, refusal.Invalid("dir must be an absolute path, not %q", d.Dir)
	}
	catalog, err := vs.Cache.CatalogFor(d.Context)
	if err != nil {
		return client.Version{}, err
	}
	w, release, err := run.LoadFiles(d.Files, d.Dir, run.Vars(d.Vars), catalog)
	if err != nil {
		return client.Version{}, err
	}
	defer release()
	faults := w.CheckTables(ctx)
	if len(faults) == 0 && len(w.Overridden) > 0 {
		faults = checkUsualTables(ctx, d.Files, d.Dir, catalog)
	}
	if len(faults) > 0 {
		return client.Version{}, faults
	}
	version := store.Version{Workflow: w.Name, Dir: w.Dir, Files: map[string]string{}, Deployed: time.Now().UTC(), User: journal.User(ctx), Edited: edited}
	version.Context, version.Vars = d.Context, run.Vars(d.Vars)
	for name, content := range d.Files {
		if version.Files[name], err = vs.Store.KeepFile(ctx, content); err != nil {
			return client.Version{}, fmt.Errorf("store a file: %w", err)
		}
	}
	number, isNew, err := vs.keepVersion(ctx, version, d.Replace, follows)
	if err != nil {
		return client.Version{}, err
	}
	if isNew {
		if err := journal.Change(ctx, vs.Store, journal.About{Scope: batch.ScopeOf(w.Name, "")}, "deployed %s@%d", w.Name, number); err != nil {
			return client.Version{}, err
		}
	}
	version, err = vs.Store.Version(ctx, w.Name, number)
	deployed := run.DescribeVersion(version)
	deployed.New = isNew
	for _, warning := range w.Warnings {
		deployed.Warnings = append(deployed.Warnings, warning.String())
	}
	return deployed, err
}

// keepVersion stores a version that may follow the latest, or is meant to replace that.
func (vs *Versions) keepVersion(ctx context.Context, next store.Version, replace int, follows succession) (number int, isNew bool, err error) {
	latest, err := vs.Store.Version(ctx, next.Workflow, 0)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return 0, false, fmt.Errorf("read the latest version: %w", err)
	}
	if latest.Number != 0 && latest.Number != replace && !maps.Equal(latest.Files, next.Files) {
		if err := follows(ctx, next, latest); err != nil {
			return 0, false, err
		}
	}
	next.Number = latest.Number + 1
	number, isNew, err = vs.Store.KeepVersion(ctx, next)
	if errors.Is(err, store.ErrRival) {
		return 0, false, refusal.Conflict("%s@%d was deployed at the same moment; see what it has changed, and deploy again", next.Workflow, next.Number)
	}
	return number, isNew, err
}

// checkUsualTables returns the faults of the tables that a workflow's files hold for a run with no variables.
func checkUsualTables(ctx context.Context, files map[string][]byte, dir string, catalog workflow.Catalog) config.Report {
	w, release, err := run.LoadFiles(files, dir, nil, catalog)
	if err != nil {
		return nil // it cannot run without them
	}
	defer release()
	return w.CheckTables(ctx)
}

// succession refuses a deployment that must not follow the latest version of its workflow.
type succession func(ctx context.Context, next, latest store.Version) error

func describeVersion(v store.Version) string {
	return fmt.Sprintf("%s@%d, which %s deployed at %s", v.Workflow, v.Number, v.User, v.Deployed.Format(time.RFC3339))
}

// RequireUnusedName refuses a draft that has taken the name of another workflow.
func (vs *Versions) RequireUnusedName(ctx context.Context, was, name string) error {
	isUsed, err := vs.IsUsed(ctx, name)
	if isUsed && name != was {
		return refusal.Conflict("this draft of %s has the name %s, and would replace the workflow of that name; change the name back, or choose one that is free", was, name)
	}
	return err
}

// IsUsed reports whether a workflow of that name has been deployed or run.
func (vs *Versions) IsUsed(ctx context.Context, name string) (bool, error) {
	versions, err := vs.Store.Versions(ctx)
	if err != nil {
		return false, fmt.Errorf("list the versions: %w", err)
	}
	scopes, err := vs.Store.Scopes(ctx)
	if err != nil {
		return false, fmt.Errorf("list the workflows: %w", err)
	}
	deployed := slices.ContainsFunc(versions, func(v store.Version) bool { return v.Workflow == name })
	hasRun := slices.ContainsFunc(scopes, func(scope batch.Scope) bool { return scope.Workflow() == name })
	return deployed || hasRun, nil
}

// folderFollows is the [succession] of a folder. That does not say which version it was
// made from, so it must have whatever others have changed since it was last deployed.
func (vs *Versions) folderFollows(ctx context.Context, next, latest store.Version) error {
	all, err := vs.Store.Versions(ctx)
	if err != nil {
		return fmt.Errorf("list the versions: %w", err)
	}
	if previous := previousName(all, next); previous != "" {
		return refusal.Conflict("%s was deployed as %s, and would now replace %s from %s; change its name back, or deploy with --replace %d",
			next.Dir, previous, describeVersion(latest), latest.Dir, latest.Number)
	}
	base := baseOf(all, next, latest)
	names := maps.Clone(latest.Files)
	maps.Copy(names, base.Files)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		undone, err := vs.undoes(ctx, base.Files[name], latest.Files[name], next.Files[name])
		if err != nil {
			return err
		}
		if undone {
			return refusal.Conflict("%s lacks a change to %s that is in %s; make that change in the folder too (the console shows how versions differ), or undo it by deploying with --replace %d",
				next.Dir, name, describeVersion(latest), latest.Number)
		}
	}
	return nil
}

// previousName returns the name under which a folder was last deployed, unless it has ever had its present one.
func previousName(all []store.Version, next store.Version) string {
	var last store.Version
	for _, v := range all {
		switch {
		case v.Dir != next.Dir || v.Edited:
		case v.Workflow == next.Workflow:
			return ""
		case v.Deployed.After(last.Deployed):
			last = v
		}
	}
	return last.Workflow
}

// baseOf returns the version that a folder is taken to be made from: the last that its user
// has deployed from it or, for a folder that is new here, the one before the latest.
func baseOf(all []store.Version, next, latest store.Version) store.Version {
	var previous store.Version
	for _, v := range slices.Backward(all) {
		if v.Workflow != next.Workflow {
			continue
		}
		if v.Dir == next.Dir && v.User == next.User && !v.Edited {
			return v
		}
		if v.Number < latest.Number && previous.Number == 0 {
			previous = v
		}
	}
	if latest.Number == 1 && !latest.Edited {
		return latest // it has changed nothing that could be undone
	}
	return previous
}

// undoes reports whether the file next lacks a change between base and latest. Each is a
// checksum, or empty for a file that is not there.
func (vs *Versions) undoes(ctx context.Context, base, latest, next string) (bool, error) {
	if latest == base || latest == next {
		return false, nil
	}
	if next == base {
		return true, nil
	}
	before, baseErr := vs.countLines(ctx, base)
	after, latestErr := vs.countLines(ctx, latest)
	now, nextErr := vs.countLines(ctx, next)
	if err := cmp.Or(baseErr, latestErr, nextErr); err != nil {
		return false, err
	}
	for line, times := range after {
		if times > before[line] && now[line] <= before[line] {
			return true, nil
		}
	}
	for line, times := range before {
		if times > after[line] && now[line] >= times {
			return true, nil
		}
	}
	return false, nil
}

// countLines returns how often a stored file has each line that is not blank.
func (vs *Versions) countLines(ctx context.Context, checksum string) (map[string]int, error) {
	lines := map[string]int{}
	if checksum == "" {
		return lines, nil
	}
	content, err := vs.Store.File(ctx, checksum)
	if err != nil {
		return nil, fmt.Errorf("read a file of a version: %w", err)
	}
	for line := range bytes.Lines(content) {
		lines[string(bytes.TrimSpace(line))]++
	}
	delete(lines, "")
	return lines, nil
}
