package control

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// maxText is the size of the largest file that is shown and edited.
const maxText = 256 << 10

// workflowState is a workflow in one context.
type workflowState struct {
	Name       string      `json:"name"`
	Context    string      `json:"context"`
	Version    int         `json:"version" doc:"The latest, or 0 if it has only been run from its folder."`
	Debug      bool        `json:"debug"`
	Queue      int         `json:"queue" doc:"The batches, or requests, that are under way."`
	QueueLimit int         `json:"queue_limit"`
	Run        *client.Run `json:"run,omitempty" doc:"The latest that was no replay."`
}

func (s *Service) workflows(ctx context.Context) (all []workflowState, err error) {
	versions, versionsErr := s.Store.Versions(ctx)
	latest, runsErr := s.Store.LatestRuns(ctx)
	debugged, err := run.Debugged.Read(ctx, s.Store)
	if err = errors.Join(err, versionsErr, runsErr); err != nil {
		return nil, err
	}
	newest, runs := map[string]int{}, map[batch.Scope]*client.Run{}
	for _, version := range versions {
		newest[version.Workflow], runs[batch.ScopeOf(version.Workflow, "")] = version.Number, nil
	}
	for _, record := range latest {
		runs[record.Scope] = new(wire.Run(record))
	}
	for _, scope := range slices.Sorted(maps.Keys(runs)) {
		queue, queueErr := s.Ledger.Queue(ctx, scope)
		requests, err := status.RequestsElsewhere(ctx, s.Status, scope, "")
		if err = errors.Join(err, queueErr); err != nil {
			return nil, err
		}
		name := scope.Workflow()
		all = append(all, workflowState{name, scope.Context(), newest[name], debugged[name], max(queue.Size, requests), queue.Limit, runs[scope]})
	}
	return all, nil
}

// WorkflowVersion is the parameters that choose a version.
type WorkflowVersion struct {
	Name    string `path:"name"`
	Version int    `query:"version" minimum:"0" doc:"0 is the folder that the workflow was last run from."`
	Context string `query:"context"`
}

// folder is the content of a version.
type folder struct {
	dir   string
	files map[string][]byte
	// vars holds those of the latest run, for a workflow whose variables have no defaults.
	vars map[string]config.Var
}

func (s *Service) openVersion(ctx context.Context, of WorkflowVersion) (opened folder, err error) {
	latest, err := s.Store.LatestRuns(ctx)
	if err != nil {
		return opened, err
	}
	var last store.Run
	if i := slices.IndexFunc(latest, func(r store.Run) bool { return r.Scope == batch.ScopeOf(of.Name, of.Context) }); i >= 0 {
		last = latest[i]
	}
	opened = folder{last.Dir, map[string][]byte{}, inherit(last.Vars, nil)}
	if of.Version == 0 && last.Dir != "" {
		return opened, opened.read(ctx, s.Cache.Catalog)
	}
	version, err := s.findVersion(ctx, of.Name, of.Version)
	opened.dir = version.Dir
	for name, checksum := range version.Files {
		if err == nil {
			opened.files[name], err = s.Store.File(ctx, checksum)
		}
	}
	return opened, err
}

func (f folder) read(ctx context.Context, catalog workflow.Catalog) error {
	_, names, err := workflow.FilesOf(f.dir, catalog)
	for _, name := range names {
		if err == nil {
			f.files[name], err = writers.ReadFile(ctx, filepath.Join(f.dir, name))
		}
	}
	if err != nil {
		return conflict("cannot read the workflow's folder: %v", err)
	}
	return nil
}

type workflowFile struct {
	Name   string  `json:"name"`
	Size   int     `json:"size"`
	SHA256 string  `json:"sha256"`
	Text   *string `json:"text,omitempty" doc:"Left out of a file that is no text, or is over 256 KiB."`
}

func (s *Service) filesOf(ctx context.Context, of *WorkflowVersion) (all []workflowFile, err error) {
	opened, err := s.openVersion(ctx, *of)
	for name, content := range opened.files {
		file := workflowFile{Name: name, Size: len(content), SHA256: store.Checksum(content)}
		if len(content) <= maxText && utf8.Valid(content) && !bytes.ContainsRune(content, 0) {
			file.Text = new(string(content))
		}
		all = append(all, file)
	}
	order := func(f workflowFile) string {
		if f.Name == workflow.FileName {
			return "" // it comes first
		}
		return f.Name
	}
	slices.SortFunc(all, func(a, b workflowFile) int { return cmp.Compare(order(a), order(b)) })
	return all, err
}
