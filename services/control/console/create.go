package console

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/dryrun/scaffold"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// Beginnings is what a new workflow can be made from, and where.
type Beginnings struct {
	Examples []string `json:"examples"`
	Dir      string   `json:"dir" doc:"The folder of the control service, in which a new workflow's is made unless another is named."`
}

// Beginnings returns those of this service.
func (e *Editor) Beginnings() (Beginnings, error) {
	dir, err := os.Getwd()
	return Beginnings{scaffold.Examples(), dir}, err
}

// Creation is a new workflow: an example, or one that reads files like a sample.
type Creation struct {
	Dir     string `json:"dir" doc:"Its folder on the server, as an absolute path. The last part names a workflow that is made from a sample."`
	Example string `json:"example,omitempty"`
	Name    string `json:"name,omitempty" maxLength:"255" doc:"The name of the sample's file."`
	Sample  []byte `json:"sample,omitempty"`
}

// Created is the first version of a workflow.
type Created struct {
	client.Version
	Notes []string `json:"notes,omitempty" doc:"The guesses that decide what is a record."`
}

// Create writes a workflow's folder, as weir init does, and deploys it. It writes nothing that cannot be deployed.
func (e *Editor) Create(ctx context.Context, c Creation) (created Created, _ error) {
	if !filepath.IsAbs(c.Dir) {
		return created, refusal.Invalid("the folder must be an absolute path, not %q", c.Dir)
	}
	c.Dir = filepath.Clean(c.Dir)
	files, notes, err := c.files()
	if err != nil {
		return created, refusal.Invalid("%v", err)
	}
	w, release, err := run.LoadFiles(files, c.Dir, nil, e.Cache.Catalog)
	if err != nil {
		return created, err
	}
	defer release()
	defer w.Plan.Close()
	isUsed, err := e.Versions.IsUsed(ctx, w.Name)
	if err != nil {
		return created, err
	}
	if isUsed {
		return created, refusal.Conflict("there is a workflow %s already", w.Name)
	}
	if err := scaffold.Write(c.Dir, files); err != nil {
		return created, refusal.Conflict("%v; choose another folder", err)
	}
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return !slices.Contains(w.Files, name) })
	version, err := e.Versions.Deploy(ctx, client.Deployment{Dir: c.Dir, Files: files})
	return Created{version, notes}, err
}

func (c Creation) files() (files map[string][]byte, notes []string, _ error) {
	if c.Example != "" {
		files, err := scaffold.Example(c.Example)
		return files, nil, err
	}
	draft, err := scaffold.Read(compression.Open(bytes.NewReader(c.Sample), wrapping.Text))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	name := filepath.Base(filepath.Join("/", cmp.Or(c.Name, "sample")))
	return map[string][]byte{
		scaffold.FormatFileName:   []byte(draft.Format),
		workflow.FileName:         []byte(draft.Workflow(filepath.Base(c.Dir), "in", "*"+scaffold.Literal(filepath.Ext(name)))),
		filepath.Join("in", name): c.Sample,
	}, draft.Notes, nil
}
