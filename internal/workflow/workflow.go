// Package workflow turns a folder's workflow.yaml into a checked plan, and reports
// every mistake with its place. It knows no agent by name, and runs nothing.
package workflow

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// FileName is the file that makes a folder a workflow.
const FileName = "workflow.yaml"

const defaultQueueLimit = 64

// Catalog is what a workflow may use.
type Catalog struct {
	Agents []agent.Factory
	// TableFormat reads lookup tables.
	TableFormat format.Format
}

// Workflow is a checked workflow, with its variables filled in.
type Workflow struct {
	Name string
	// Dir is its folder, as an absolute path.
	Dir      string
	Vars     map[string]store.Var
	OnCancel OnCancel
	// QueueLimit is the most batches that its collectors may have under way.
	QueueLimit int
	Plan       *engine.Plan
	// Files holds the files that it names in its folder, as paths from there.
	Files []string
	// Warnings do not keep it from running.
	Warnings Report

	tables []lookup
}

// OnCancel is what a cancelled batch does to its run. The zero value goes on.
type OnCancel struct {
	// Abort ends the run at once, with nothing sent to ECS.
	Abort bool
	// AbortAfter ends the run once this many batches in a row have gone to ECS.
	AbortAfter int
}

type lookup struct {
	*table.Table
	file string
}

// loader holds what is known so far of one workflow.
type loader struct {
	catalog Catalog
	// source is the folder that holds the workflow's files: its own, or a copy.
	source   string
	shownDir string // source, as the user spelled it
	workflow Workflow
	types    *udr.Registry
	report   Report
}

// Load reads and checks the workflow in dir, and reads no data. vars override the
// workflow's own values. If the workflow is invalid, the error is a [Report].
func Load(dir string, vars map[string]store.Var, catalog Catalog) (*Workflow, error) {
	if filepath.Base(dir) == FileName {
		dir = filepath.Dir(dir)
	}
	return LoadCopy(dir, dir, vars, catalog)
}

// LoadCopy is [Load] for a workflow whose Files have been copied from home to dir. Its
// other paths still start from home.
func LoadCopy(dir, home string, vars map[string]store.Var, catalog Catalog) (*Workflow, error) {
	source, sourceErr := filepath.Abs(dir)
	home, homeErr := filepath.Abs(home)
	if err := errors.Join(sourceErr, homeErr); err != nil {
		return nil, err
	}
	l := &loader{
		catalog: catalog, source: source, shownDir: dir, types: new(udr.Registry),
		workflow: Workflow{Dir: home, QueueLimit: defaultQueueLimit, Files: []string{FileName}},
	}
	if root := l.parse(); root != nil {
		l.load(root, vars)
	}
	l.report.finish()
	if l.report.hasMistakes() {
		return nil, l.report
	}
	l.workflow.Warnings = l.report
	return &l.workflow, nil
}

func (l *loader) load(root *value, vars map[string]store.Var) {
	sections := l.sections(root, "section", "name", "vars", "types", "tables", "on_cancel", "queue_limit", "agents")
	if root.kind != mapping {
		return
	}
	l.loadVars(root, sections["vars"], vars)
	if name := sections["name"]; name == nil {
		l.errorf(root, "the workflow needs a name, under which its state is kept; add name: %s", filepath.Base(l.workflow.Dir))
	} else {
		l.workflow.Name = l.name(name, plainName)
	}
	l.loadOnCancel(sections["on_cancel"])
	l.loadQueueLimit(sections["queue_limit"])
	l.loadTypes(sections["types"])
	l.loadTables(sections["tables"])
	l.loadAgents(root, sections["agents"])
}

// nameRule is the names that something may have.
type nameRule struct {
	pattern *regexp.Regexp
	says    string
}

var (
	plainName  = nameRule{regexp.MustCompile(`^[\pL\pN_][\pL\pN_-]*$`), "letters, digits, - and _"}
	scriptName = nameRule{regexp.MustCompile(`^[\pL_][\pL\pN_]*$`), "letters, digits and _, and start with a letter"}
)

func (l *loader) name(v *value, rule nameRule) string {
	if l.expect(v, scalar) && !rule.pattern.MatchString(v.text) {
		l.errorf(v, "%q is not a valid name; use %s", v.text, rule.says)
	}
	return v.text
}

func (l *loader) loadOnCancel(v *value) {
	if v == nil {
		return
	}
	if v.kind == mapping {
		var settings struct {
			AbortAfter int `yaml:"abort_after" required:"true"`
		}
		places := l.loadSettings("on_cancel", v, v, &settings)
		if l.workflow.OnCancel.AbortAfter = settings.AbortAfter; settings.AbortAfter < 1 {
			l.place("on_cancel", v, places, agent.Mistake{Setting: "abort_after", Message: "abort_after must be 1 or more"})
		}
		return
	}
	choice, _ := l.expand(v)
	if l.workflow.OnCancel.Abort = choice == "abort"; choice != "abort" && choice != "continue" {
		l.errorf(v, "on_cancel is continue, abort or {abort_after: N}, not %q", choice)
	}
}

func (l *loader) loadQueueLimit(v *value) {
	if v == nil || !l.expect(v, scalar) {
		return
	}
	text, _ := l.expand(v)
	if l.workflow.QueueLimit, _ = strconv.Atoi(text); l.workflow.QueueLimit < 1 {
		l.errorf(v, "queue_limit is a number of batches, 1 or more, not %q", text)
	}
}

// resolve returns the absolute form of a path that starts from base or, if that is
// empty, from the workflow's folder.
func (l *loader) resolve(path, base string) string {
	switch {
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	case base != "":
		return filepath.Join(base, path)
	}
	own := filepath.Join(l.source, path)
	if info, err := os.Stat(own); err != nil || !info.Mode().IsRegular() || !filepath.IsLocal(path) {
		return filepath.Join(l.workflow.Dir, path)
	}
	l.workflow.Files = append(l.workflow.Files, filepath.Clean(path))
	return own
}

// LoadTables fills each lookup table with what read returns for it. A plan cannot run
// before that.
func (w *Workflow) LoadTables(read func(table, path string) ([]byte, error)) (err error) {
	for _, t := range w.tables {
		if content, readErr := read(t.Name(), t.file); readErr != nil {
			err = errors.Join(err, fmt.Errorf("table %s: %w", t.Name(), readErr))
		} else {
			err = errors.Join(err, t.Load(content))
		}
	}
	return err
}
