package control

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
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/workflow"
)

// loadDraft is load for a draft. A file of the workflow's folder that the draft names, and
// its version lacks, becomes one of its files, as weir deploy would make it.
func (s *Service) loadDraft(ctx context.Context, opened *folder, contextName string) (*workflow.Workflow, func(), error) {
	var added []string
	for {
		w, release, err := s.load(opened, contextName)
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
				return nil, nil, conflict("cannot add %s to the version: %v", name, err)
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
func (s *Service) checkDraftTables(ctx context.Context, d draft, opened *folder, w *workflow.Workflow) config.Report {
	report := w.CheckTables(ctx)
	for _, t := range w.Tables {
		name, inside := opened.nameOf(t.Path)
		if !inside || t.Copied {
			continue
		}
		if _, err := os.Stat(t.Path); !errors.Is(err, fs.ErrNotExist) || s.versionNames(ctx, d, t.Path) {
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
func (s *Service) versionNames(ctx context.Context, d draft, path string) bool {
	opened, err := s.openVersion(ctx, WorkflowVersion{d.Workflow, d.Version, d.Context})
	if err != nil {
		return false
	}
	w, release, err := s.load(&opened, d.Context)
	if err != nil {
		return false
	}
	defer release()
	return slices.ContainsFunc(w.Tables, func(t workflow.Table) bool { return t.Path == path })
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
