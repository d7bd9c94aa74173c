package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/scratch"
	"github.com/weir/weir/internal/script/imports"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// Load checks the workflow of a run. release frees its files, once it is no longer used.
func (c *Cache) Load(ctx context.Context, record store.Run) (w *workflow.Workflow, release func(), err error) {
	catalog, err := c.In(record.Scope.Context())
	if err != nil {
		return nil, nil, err
	}
	if record.Version == 0 && record.Files == nil {
		w, err = workflow.Load(record.Dir, record.Vars, catalog)
		return w, func() {}, err
	}
	version := store.Version{Dir: record.Dir, Files: record.Files}
	if record.Version != 0 {
		version, err = c.Store.Version(ctx, record.Scope.Workflow(), record.Version)
	}
	files := map[string][]byte{}
	for name, checksum := range version.Files {
		if err == nil {
			files[name], err = c.Store.File(ctx, checksum)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return LoadFiles(files, version.Dir, record.Vars, catalog)
}

// In returns what a workflow may use in a context.
func (c *Cache) In(context string) (catalog workflow.Catalog, err error) {
	catalog = c.Catalog
	catalog.System, err = c.System.In(context)
	return catalog, err
}

// LoadFiles checks the files of a workflow whose folder was home.
func LoadFiles(files map[string][]byte, home string, vars map[string]config.Var, catalog workflow.Catalog) (w *workflow.Workflow, release func(), err error) {
	root, release, err := scratch.New()
	if err != nil {
		return nil, nil, err
	}
	// The copy has the whole path of home, so that a script finds its imports from other folders in it too.
	folder := filepath.Join(".", filepath.Join("/", home))
	if err = writeAll(root, folder, files); err == nil {
		w, err = workflow.LoadCopy(filepath.Join(root, folder), home, vars, catalog)
	}
	if err == nil {
		relocate(w.Warnings, root)
		return w, release, nil
	}
	release()
	report, _ := errors.AsType[config.Report](err)
	relocate(report, root)
	return nil, nil, err
}

func relocate(report config.Report, root string) {
	for i := range report {
		report[i].File = strings.Replace(report[i].File, root, "", 1)
	}
}

// writeAll puts the files of a workflow into a folder below dir.
func writeAll(dir, folder string, files map[string][]byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		path := filepath.Join(folder, name)
		mayBeImport := imports.IsScript(name) && !filepath.IsAbs(name) && filepath.IsLocal(path)
		if !filepath.IsLocal(name) && !mayBeImport {
			return config.Report{{File: name, Message: "a deployed file must lie in the workflow's folder"}}
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(path), 0o700), root.WriteFile(path, content, 0o600)); err != nil {
			return fmt.Errorf("cannot copy the workflow: %w", err)
		}
	}
	return nil
}
