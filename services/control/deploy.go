package control

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/pkg/client"
)

func (s *Service) deployFolder(ctx context.Context, d client.Deployment) (client.Version, error) {
	return s.deploy(ctx, d, nil)
}

// deploy checks a workflow with this service's agents, and keeps it as a version. from is
// the draft that it was made of, or nil for a folder.
func (s *Service) deploy(ctx context.Context, d client.Deployment, from *draft) (client.Version, error) {
	if !filepath.IsAbs(d.Dir) {
		return client.Version{}, invalid("dir must be an absolute path, not %q", d.Dir)
	}
	catalog, err := s.Cache.In(d.Context)
	if err != nil {
		return client.Version{}, missing("%v", err)
	}
	w, release, err := run.LoadFiles(d.Files, d.Dir, Vars(d.Vars), catalog)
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
	version := store.Version{Workflow: w.Name, Dir: w.Dir, Files: map[string]string{}, Deployed: time.Now().UTC(), User: callerOf(ctx).name}
	for name, content := range d.Files {
		if version.Files[name], err = s.Store.KeepFile(ctx, content); err != nil {
			return client.Version{}, err
		}
	}
	follows := s.folderFollows
	if from != nil {
		follows = from.follows
		version.Edited = true
	}
	number, isNew, err := s.keepVersion(ctx, version, d.Replace, follows)
	if err == nil && isNew {
		err = s.changed(ctx, about{scope: batch.ScopeOf(w.Name, "")}, "deployed %s@%d", w.Name, number)
	}
	if err == nil {
		version, err = s.Store.Version(ctx, w.Name, number)
	}
	deployed := wire.Version(version)
	deployed.New = isNew
	for _, warning := range w.Warnings {
		deployed.Warnings = append(deployed.Warnings, warning.String())
	}
	return deployed, err
}

// keepVersion stores a version that may follow the latest, or is meant to replace that.
func (s *Service) keepVersion(ctx context.Context, next store.Version, replace int, follows succession) (number int, isNew bool, err error) {
	latest, err := s.Store.Version(ctx, next.Workflow, 0)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return 0, false, err
	}
	if latest.Number != 0 && latest.Number != replace && !maps.Equal(latest.Files, next.Files) {
		if err := follows(ctx, next, latest); err != nil {
			return 0, false, err
		}
	}
	next.Number = latest.Number + 1
	number, isNew, err = s.Store.KeepVersion(ctx, next)
	if errors.Is(err, store.ErrRival) {
		return 0, false, conflict("%s@%d was deployed at the same moment; see what it has changed, and deploy again", next.Workflow, next.Number)
	}
	return number, isNew, err
}

func (s *Service) versions(ctx context.Context) (all []client.Version, err error) {
	stored, err := s.Store.Versions(ctx)
	for _, version := range stored {
		all = append(all, wire.Version(version))
	}
	return all, err
}

// Vars turns a caller's variables into those of a run.
func Vars(given map[string]client.Var) map[string]config.Var {
	vars := make(map[string]config.Var, len(given))
	for name, v := range given {
		vars[name] = config.Var{Value: v.Value, Base: v.Base}
	}
	return vars
}

// findVersion is as [store.Workflows.Version], with a refusal that says what there is.
func (s *Service) findVersion(ctx context.Context, workflow string, number int) (store.Version, error) {
	version, err := s.Store.Version(ctx, workflow, number)
	if !errors.Is(err, store.ErrNotFound) {
		return version, err
	}
	if latest, err := s.Store.Version(ctx, workflow, 0); err == nil {
		return version, missing("the workflow %s has no version %d; its latest is %d", workflow, number, latest.Number)
	}
	return version, missing("no workflow %q has been deployed; see weir deploy", workflow)
}
