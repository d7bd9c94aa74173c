package console

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// Draft is a version with some of its files edited. The server keeps only its uploads.
type Draft struct {
	Workflow string            `json:"workflow"`
	Version  int               `json:"version" minimum:"0" doc:"0 is the folder that the workflow was last run from."`
	Context  string            `json:"context,omitempty"`
	Files    map[string]string `json:"files,omitempty" doc:"The text of each file that differs from the version's."`
	Uploads  map[string]string `json:"uploads,omitempty" doc:"The SHA-256 of each further file that has been uploaded."`
	Replace  int               `json:"replace,omitempty" minimum:"0" doc:"The latest version, if the draft was made from another and is meant to undo it."`
}

func (e *Editor) openDraft(ctx context.Context, d Draft) (folder, error) {
	opened, err := e.openVersion(ctx, WorkflowVersion{d.Workflow, d.Version, d.Context})
	if err != nil {
		return opened, err
	}
	for name, text := range d.Files {
		opened.files[name] = []byte(text)
	}
	for name, checksum := range d.Uploads {
		opened.files[name], err = e.Store.File(ctx, checksum)
		if errors.Is(err, store.ErrNotFound) {
			return opened, refusal.NotFound("the upload of %s is no longer kept; upload it again", name)
		} else if err != nil {
			return opened, fmt.Errorf("read the upload of %s: %w", name, err)
		}
	}
	return opened, nil
}

// load checks a folder with the variables' defaults or, if those do not do, with the latest
// run's values. It leaves in the folder those that it has used.
func (e *Editor) load(opened *folder, context string) (*workflow.Workflow, func(), error) {
	catalog, err := e.Cache.CatalogFor(context)
	if err != nil {
		return nil, nil, err
	}
	w, release, err := run.LoadFiles(opened.files, opened.dir, nil, catalog)
	if err != nil && len(opened.vars) > 0 {
		w, release, err = run.LoadFiles(opened.files, opened.dir, opened.vars, catalog)
	} else {
		opened.vars = nil
	}
	if err != nil {
		return nil, nil, err
	}
	return w, func() {
		_ = w.Plan.Close() // nothing of it has run for good
		release()
	}, nil
}

// loadDraft checks a draft. A file of the workflow's folder that the draft names, and
// its version lacks, becomes one of its files, as weir deploy would make it.
func (e *Editor) loadDraft(ctx context.Context, opened *folder, contextName string) (*workflow.Workflow, func(), error) {
	var added []string
	for {
		w, release, err := e.load(opened, contextName)
		if err != nil {
			return nil, nil, err
		}
		lacking := opened.lacks(w)
		if len(lacking) == 0 {
			// One that is named by its absolute path is read from there.
			maps.DeleteFunc(opened.files, func(name string, _ []byte) bool {
				return slices.Contains(added, name) && !slices.Contains(w.Files, name)
			})
			return w, release, nil
		}
		release()
		for _, name := range lacking {
			if opened.files[name], err = writers.ReadFile(ctx, filepath.Join(opened.dir, name)); err != nil {
				return nil, nil, refusal.Conflict("cannot add %s to the version: %v", name, err)
			}
		}
		added = append(added, lacking...)
	}
}

// lacks returns the files that a workflow has found in its folder on disk, and that f does not hold.
func (f *folder) lacks(w *workflow.Workflow) (names []string) {
	for _, path := range w.Outside {
		name, inside := f.nameOf(path)
		if _, held := f.files[name]; inside && !held {
			names = append(names, name)
		}
	}
	return names
}

// nameOf returns a path as it is from the folder, if it lies inside.
func (f *folder) nameOf(path string) (name string, inside bool) {
	name, err := filepath.Rel(f.dir, path)
	return name, err == nil && filepath.IsLocal(name)
}

// checkDraftTables returns the faults of a draft's own tables, and a mistake for each file
// that it newly names in the workflow's folder and that is not there.
func (e *Editor) checkDraftTables(ctx context.Context, d Draft, opened *folder, w *workflow.Workflow) config.Report {
	report := w.CheckTables(ctx)
	for _, t := range w.Tables {
		name, inside := opened.nameOf(t.Path)
		if !inside || t.Copied {
			continue
		}
		if _, err := os.Stat(t.Path); !errors.Is(err, fs.ErrNotExist) || e.versionNames(ctx, d, t.Path) {
			continue
		}
		finding := t.Declared
		finding.File = filepath.Join(opened.dir, workflow.FileName)
		finding.Message = fmt.Sprintf("%s: %s is neither in the version nor in %s; add it to the draft, or put it in that folder", t.Name(), name, opened.dir)
		report = append(report, finding)
	}
	return report
}

// versionNames reports whether the version behind a draft has a table at this path too.
// That is then a file which the services' machines are to supply.
func (e *Editor) versionNames(ctx context.Context, d Draft, path string) bool {
	opened, err := e.openVersion(ctx, WorkflowVersion{d.Workflow, d.Version, d.Context})
	if err != nil {
		return false
	}
	w, release, err := e.load(&opened, d.Context)
	if err != nil {
		return false
	}
	defer release()
	return slices.ContainsFunc(w.Tables, func(t workflow.Table) bool { return t.Path == path })
}

// loadChecked checks a draft, and counts the faults of its tables as mistakes.
func (e *Editor) loadChecked(ctx context.Context, d Draft, opened *folder) (*workflow.Workflow, func(), error) {
	w, release, err := e.loadDraft(ctx, opened, d.Context)
	if err != nil {
		return nil, nil, err
	}
	if faults := e.checkDraftTables(ctx, d, opened, w); len(faults) > 0 {
		release()
		return nil, nil, faults
	}
	return w, release, nil
}

// Deploy stores a draft as a new version.
func (e *Editor) Deploy(ctx context.Context, d Draft) (client.Version, error) {
	opened, err := e.openDraft(ctx, d)
	if err != nil {
		return client.Version{}, err
	}
	w, release, err := e.loadChecked(ctx, d, &opened)
	if err != nil {
		return client.Version{}, err
	}
	defer release()
	if err := e.Versions.RequireUnusedName(ctx, d.Workflow, w.Name); err != nil {
		return client.Version{}, err
	}
	vars := map[string]client.Var{}
	for name, v := range opened.vars {
		if _, declared := w.Vars[name]; declared {
			vars[name] = client.Var{Value: v.Value, Base: v.Base}
		}
	}
	// A version has no file that nothing names.
	maps.DeleteFunc(opened.files, func(name string, _ []byte) bool { return opened.vars == nil && !slices.Contains(w.Files, name) })
	return e.Versions.DeployEdited(ctx, client.Deployment{Dir: opened.dir, Files: opened.files, Vars: vars, Context: d.Context, Replace: d.Replace}, d.Workflow, d.Version)
}
