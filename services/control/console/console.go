// Package console owns the web console: its pages, which are plain ES modules in this folder,
// and the operations that only they use. It must not know HTTP, or who may do what.
package console

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control/runs"
)

// Assets holds the files that a browser loads.
//
//go:embed *.html *.css *.svg *.js pages
var Assets embed.FS

// Overview shows the state of all workflows.
type Overview struct {
	Store  runs.Store
	Ledger interface {
		Queue(ctx context.Context, scope batch.Scope) (ledger.Queue, error)
	}
	Status status.Store
}

// WorkflowState is a workflow in one context.
type WorkflowState struct {
	Name       string       `json:"name"`
	Context    string       `json:"context"`
	Version    int          `json:"version" doc:"The latest, or 0 if it has only been run from its folder."`
	Debug      bool         `json:"debug"`
	Queue      int          `json:"queue" doc:"The batches, or requests, that are under way."`
	QueueLimit int          `json:"queue_limit"`
	Run        *client.Run  `json:"run,omitempty" doc:"The latest that was no replay."`
	Active     []client.Run `json:"active" doc:"Those that collect and have not ended, oldest first."`
}

// Workflows returns each workflow that has been deployed or run, in each of its contexts.
func (o *Overview) Workflows(ctx context.Context) (all []WorkflowState, err error) {
	versions, versionsErr := o.Store.Versions(ctx)
	latest, runsErr := o.Store.LatestRuns(ctx)
	unended, unendedErr := sqldb.Collect(o.Store.ListRuns(ctx, store.RunFilter{States: []store.RunState{store.Waiting, store.Queued, store.Running}}))
	debugged, err := run.Debugged.Read(ctx, o.Store)
	if err = errors.Join(err, versionsErr, runsErr, unendedErr); err != nil {
		return nil, fmt.Errorf("list the workflows: %w", err)
	}
	newest, lastRuns := map[string]int{}, map[batch.Scope]*client.Run{}
	for _, version := range versions {
		newest[version.Workflow] = version.Number
		lastRuns[batch.ScopeOf(version.Workflow, version.Context)] = nil
	}
	for _, record := range latest {
		lastRuns[record.Scope] = new(run.Describe(record))
	}
	for _, scope := range slices.Sorted(maps.Keys(lastRuns)) {
		queue, queueErr := o.Ledger.Queue(ctx, scope)
		requests, err := status.RequestsElsewhere(ctx, o.Status, scope, "")
		if err = errors.Join(err, queueErr); err != nil {
			return nil, fmt.Errorf("read the queue of %s: %w", scope, err)
		}
		name := scope.Workflow()
		active := []client.Run{}
		for _, record := range unended {
			if record.Scope == scope && record.Replay == nil && record.Rerate == nil {
				active = append(active, run.Describe(record))
			}
		}
		all = append(all, WorkflowState{name, scope.Context(), newest[name], debugged[name], max(queue.Size, requests), queue.Limit, lastRuns[scope], active})
	}
	return all, nil
}

// Editor shows versions, and checks, tries and deploys drafts of them.
type Editor struct {
	Store    runs.Store
	Cache    *run.Cache
	Versions *runs.Versions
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
	// vars holds those that the latest run or the deployment was given, for a workflow whose variables have no defaults.
	vars map[string]config.Var
}

func (e *Editor) openVersion(ctx context.Context, of WorkflowVersion) (folder, error) {
	last, err := run.Latest(ctx, e.Store, batch.ScopeOf(of.Name, of.Context))
	if err != nil {
		return folder{}, err
	}
	opened := folder{last.Dir, map[string][]byte{}, run.InheritVars(last.Given(), nil)}
	if of.Version == 0 && last.Dir != "" {
		if _, opened.files, err = run.ReadFolder(ctx, last.Dir, e.Cache.Catalog); err != nil {
			return opened, refusal.Conflict("cannot read the workflow's folder: %v", err)
		}
		return opened, nil
	}
	version, err := run.LookupVersion(ctx, e.Store, of.Name, of.Version)
	if err != nil {
		return opened, err
	}
	opened.dir = version.Dir
	inherited := run.InheritVars(version.Vars, nil)
	maps.Copy(inherited, opened.vars)
	opened.vars = inherited
	for name, checksum := range version.Files {
		if opened.files[name], err = e.Store.File(ctx, checksum); err != nil {
			return opened, fmt.Errorf("read a stored file: %w", err)
		}
	}
	return opened, nil
}

// maxText is the size of the largest file that is shown and edited.
const maxText = 1 << 20

// WorkflowFile is one file of a version.
type WorkflowFile struct {
	Name   string  `json:"name"`
	Size   int     `json:"size"`
	SHA256 string  `json:"sha256"`
	Text   *string `json:"text,omitempty" doc:"Left out of a file that is no text, or is over 1 MiB."`
}

func describeFile(name string, content []byte) WorkflowFile {
	file := WorkflowFile{Name: name, Size: len(content), SHA256: store.Checksum(content)}
	if len(content) <= maxText && utf8.Valid(content) && !bytes.ContainsRune(content, 0) {
		file.Text = new(string(content))
	}
	return file
}

// Files returns those of a version, with workflow.yaml first.
func (e *Editor) Files(ctx context.Context, of *WorkflowVersion) (all []WorkflowFile, err error) {
	opened, err := e.openVersion(ctx, *of)
	for name, content := range opened.files {
		all = append(all, describeFile(name, content))
	}
	order := func(f WorkflowFile) string {
		if f.Name == workflow.FileName {
			return "" // it comes first
		}
		return f.Name
	}
	slices.SortFunc(all, func(a, b WorkflowFile) int { return cmp.Compare(order(a), order(b)) })
	return all, err
}
