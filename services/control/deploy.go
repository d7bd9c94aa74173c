package control

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/pkg/client"
)

// deploy checks a workflow with this service's agents, and keeps it as a version.
func (s *Service) deploy(ctx context.Context, d client.Deployment) (client.Version, error) {
	if !filepath.IsAbs(d.Dir) {
		return client.Version{}, invalid("dir must be an absolute path, not %q", d.Dir)
	}
	catalog, err := s.Roster.In(d.Context)
	if err != nil {
		return client.Version{}, missing("%v", err)
	}
	w, release, err := run.LoadFiles(d.Files, d.Dir, Vars(d.Vars), catalog)
	if err != nil {
		return client.Version{}, err
	}
	defer release()
	version := store.Version{Workflow: w.Name, Dir: w.Dir, Files: map[string]string{}, Deployed: time.Now().UTC(), User: callerOf(ctx).name}
	for name, content := range d.Files {
		if version.Files[name], err = s.Store.KeepFile(ctx, content); err != nil {
			return client.Version{}, err
		}
	}
	number, isNew, err := s.Store.KeepVersion(ctx, version)
	if err == nil && isNew {
		err = s.changed(ctx, about{scope: ledger.ScopeOf(w.Name, "")}, "deployed %s@%d", w.Name, number)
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

func (s *Service) versions(ctx context.Context) (all []client.Version, err error) {
	stored, err := s.Store.Versions(ctx)
	for _, version := range stored {
		all = append(all, wire.Version(version))
	}
	return all, err
}

// Vars turns a caller's variables into those of a run.
func Vars(given map[string]client.Var) map[string]store.Var {
	vars := make(map[string]store.Var, len(given))
	for name, v := range given {
		vars[name] = store.Var{Value: v.Value, Base: v.Base}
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
