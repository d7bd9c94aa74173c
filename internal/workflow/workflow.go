// Package workflow turns a folder's workflow.yaml into a checked plan, and reports
// every mistake with its place. It knows no agent by name, and runs nothing.
package workflow

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// FileName is the file that makes a folder a workflow.
const FileName = "workflow.yaml"

// Catalog is what a workflow may use.
type Catalog struct {
	Agents  []agent.Factory
	Formats format.Catalog
	// Types and Functions are those that a build has added.
	Types     []*udr.Type
	Functions []agent.Function
	// System is as the run's context sees it.
	System system.View
	// Query returns the rows that a database gives for a query, as CSV with a header.
	Query func(ctx context.Context, c agent.Connection, query string) ([]byte, error)
}

// NewRegistry returns the record types that every workflow starts with.
func (c Catalog) NewRegistry() (registry *udr.Registry, err error) {
	registry = new(udr.Registry)
	for _, t := range c.Types {
		err = errors.Join(err, registry.Add(t))
	}
	return registry, err
}

// Workflow is a checked workflow, with its variables filled in.
type Workflow struct {
	Name string
	// Dir is its folder, as an absolute path.
	Dir  string
	Vars map[string]config.Var
	// Overridden names those that differ from what the workflow and its context would give.
	Overridden []string
	OnCancel   agent.OnCancel
	Operation
	Plan *plan.Plan
	// Files holds the files that it names in its folder, and those that the scripts among them import, as paths from there.
	Files []string
	// Outside holds those that it names elsewhere, as absolute paths.
	Outside []string
	// Warnings do not keep it from running.
	Warnings config.Report
	// Tables are empty until they are loaded, and the plan cannot run before that.
	Tables []Table
}

// loader holds what is known so far of one workflow.
type loader struct {
	config.Document

	catalog Catalog
	// source is the folder that holds the workflow's files: its own, or a copy.
	source   string
	shownDir string // source, as the user spelled it
	workflow Workflow
	types    *udr.Registry
	formats  map[string]loadedFormat // by path, so that each file gives one set of types
}

// Load reads and checks the workflow in dir, and reads no data. vars override the
// workflow's own values. If the workflow is invalid, the error is a [config.Report].
func Load(dir string, vars map[string]config.Var, catalog Catalog) (*Workflow, error) {
	dir = FolderOf(dir)
	return LoadCopy(dir, dir, vars, catalog)
}

// FolderOf returns the folder of a workflow that is named by its folder or by its file.
func FolderOf(path string) string {
	if filepath.Base(path) == FileName {
		return filepath.Dir(path)
	}
	return path
}

// LoadCopy is [Load] for a workflow whose Files have been copied from home to dir, or beside it
// if they are imports from there. Its other paths still start from home.
func LoadCopy(dir, home string, vars map[string]config.Var, catalog Catalog) (*Workflow, error) {
	l, err := read(dir, home, vars, catalog)
	if err != nil {
		return nil, err
	}
	if l.Report.HasMistakes() {
		return nil, l.Report
	}
	l.workflow.Warnings = l.Report
	return &l.workflow, nil
}

// FilesOf returns the Dir and the Files of a workflow, even of one that has mistakes.
func FilesOf(dir string, catalog Catalog) (home string, files []string, err error) {
	l, err := read(FolderOf(dir), FolderOf(dir), nil, catalog)
	if err != nil {
		return "", nil, err
	}
	if len(l.workflow.Files) == 0 {
		return "", nil, l.Report
	}
	return l.workflow.Dir, l.workflow.Files, nil
}

// NameOf returns the name of a workflow, even of one that has other mistakes.
func NameOf(dir string, catalog Catalog) (string, error) {
	l, err := read(FolderOf(dir), FolderOf(dir), nil, catalog)
	if err != nil {
		return "", err
	}
	if l.workflow.Name == "" {
		return "", l.Report
	}
	return l.workflow.Name, nil
}

func read(dir, home string, vars map[string]config.Var, catalog Catalog) (*loader, error) {
	source, sourceErr := filepath.Abs(dir)
	home, homeErr := filepath.Abs(home)
	types, typesErr := catalog.NewRegistry()
	if err := errors.Join(sourceErr, homeErr, typesErr); err != nil {
		return nil, err
	}
	l := &loader{catalog: catalog, source: source, shownDir: dir, types: types, workflow: Workflow{Dir: home}}
	if root := l.parse(); root != nil {
		l.load(root, vars)
	}
	l.Report.Finish(FileName)
	return l, nil
}

func (l *loader) load(root *config.Value, vars map[string]config.Var) {
	sections := l.Sections(root, "section", append([]string{"name", "vars", "types", "tables", "agents", "on_cancel"}, operationSections...)...)
	if root.Kind != config.Mapping {
		return
	}
	l.loadVars(root, sections["vars"], vars)
	if name := sections["name"]; name == nil {
		l.Errorf(root, "the workflow needs a name, under which its state is kept; add name: %s", filepath.Base(l.workflow.Dir))
	} else {
		l.workflow.Name = l.name(name, plainName)
	}
	l.loadOnCancel(sections["on_cancel"])
	l.loadOperation(root, sections)
	l.loadTypes(sections["types"])
	l.loadTables(sections["tables"])
	l.loadAgents(root, sections["agents"])
	l.checkKind(sections)
	l.checkFields(sections)
}

// nameRule is the names that something may have.
type nameRule struct {
	allows func(string) bool
	says   string
}

var (
	plainName  = nameRule{config.IsName, "letters, digits, - and _"}
	scriptName = nameRule{config.IsIdentifier, "letters, digits and _, and start with a letter"}
)

func (l *loader) name(v *config.Value, rule nameRule) string {
	if l.Expect(v, config.Scalar) && !rule.allows(v.Text) {
		l.Errorf(v, "%q is not a valid name; use %s", v.Text, rule.says)
	}
	return v.Text
}

func (l *loader) loadOnCancel(v *config.Value) {
	if v == nil {
		return
	}
	if v.Kind == config.Mapping {
		var limit struct {
			AbortAfter int `yaml:"abort_after" required:"true"`
		}
		places := l.Fill("on_cancel", v, v, &limit)
		l.workflow.OnCancel.AbortAfter = limit.AbortAfter
		if limit.AbortAfter < 1 {
			l.place("on_cancel", v, places, agent.Mistake{Setting: "abort_after", Message: "abort_after must be 1 or more"})
		}
		return
	}
	choice, _ := l.expand(v)
	l.workflow.OnCancel.Abort = choice == "abort"
	if choice != "abort" && choice != "continue" {
		l.Errorf(v, "on_cancel is continue, abort or {abort_after: N}, not %q", choice)
	}
}
