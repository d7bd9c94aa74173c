package control

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Deploy checks a workflow with this service's agents, and keeps it as a version.
func (s *Service) Deploy(ctx context.Context, d client.Deployment) (client.Version, error) {
	if !filepath.IsAbs(d.Dir) {
		return client.Version{}, refuse(http.StatusUnprocessableEntity, "dir must be an absolute path, not %q", d.Dir)
	}
	w, release, err := s.Roster.LoadFiles(d.Files, d.Dir, Vars(d.Vars))
	if err != nil {
		return client.Version{}, err
	}
	defer release()
	version := store.Version{Workflow: w.Name, Dir: w.Dir, Files: map[string]string{}, Deployed: time.Now().UTC()}
	for name, content := range d.Files {
		if version.Files[name], err = s.Store.KeepFile(ctx, content); err != nil {
			return client.Version{}, err
		}
	}
	number, isNew, err := s.Store.KeepVersion(ctx, version)
	return client.Version{Workflow: w.Name, Number: number, New: isNew}, err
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
		return version, refuse(http.StatusNotFound, "the workflow %s has no version %d; its latest is %d", workflow, number, latest.Number)
	}
	return version, refuse(http.StatusNotFound, "no workflow %q has been deployed; see weir deploy", workflow)
}
