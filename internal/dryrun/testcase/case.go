// Package testcase owns the files of a workflow's own tests: it reads a case, makes its dry
// run, and compares the outcome with what the case expects, or renews that. It must not know who
// carries the run out.
package testcase

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// The cases lie in casesDir beside the workflow, and the other names are within a case.
const (
	casesDir     = "tests"
	settingsFile = "case.yaml"
	inputDir     = "input"
	outputDir    = "output"
	outputSuffix = ".jsonl"
	rejectsFile  = "rejects.jsonl"
	balanceFile  = "balance.json"
)

// Settings is a case.yaml.
type Settings struct {
	Now    string                 `yaml:"now" default:"2100-01-01T00:00:00Z" doc:"The time of every batch. By default no record lies in its future."`
	Vars   config.Map[string]     `yaml:"vars" doc:"Variables of the workflow."`
	Tables config.Map[agent.Path] `yaml:"tables" doc:"The file or folder to read in place of each table's own, or of its query."`
}

// Case is one test.
type Case struct {
	Name string
	Now  time.Time
	Vars map[string]config.Var

	dir    string
	tables config.Map[agent.Path]
}

// Find returns the cases of the workflow in dir: those that are named, or else all.
func Find(dir string, chosen []string) ([]*Case, error) {
	root := filepath.Join(dir, casesDir)
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(root, entry.Name())); err == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s holds no case; put some input in %s, and run weir test --update", root, filepath.Join(root, "NAME", inputDir))
	}
	if len(chosen) == 0 {
		chosen = names
	}
	cases := make([]*Case, len(chosen))
	for i, name := range chosen {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s holds no case %q%s", root, name, suggest.Hint(name, names))
		}
		if cases[i], err = read(filepath.Join(root, name)); err != nil {
			return nil, err
		}
	}
	return cases, nil
}

func read(dir string) (*Case, error) {
	base, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	document := &config.Document{Name: filepath.Join(dir, settingsFile), Resolve: func(path, _ string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}}
	root := &config.Value{Kind: config.Empty}
	if content, err := os.ReadFile(document.Name); err == nil {
		root = document.Parse(content)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c := &Case{Name: filepath.Base(dir), Vars: map[string]config.Var{}, dir: dir}
	if root != nil {
		c.fill(document, root, base)
	}
	document.Report.Finish(settingsFile)
	if len(document.Report) > 0 {
		return nil, document.Report
	}
	return c, c.checkNames()
}

func (c *Case) fill(document *config.Document, root *config.Value, base string) {
	var given Settings
	places := document.Fill("", root, root, &given)
	parser, _ := scalar.NewParser(format.ReadOptions{}) // the defaults are valid
	now, err := parser.Parse(udr.TimeType, given.Now)
	c.Now, c.tables = now.Time(), given.Tables
	if err != nil {
		document.Place("", root, places, agent.Mistake{Setting: "now", Message: fmt.Sprintf("now must be a time such as 2026-03-26T14:30:00Z, not %q", given.Now)})
	}
	for _, v := range given.Vars {
		c.Vars[v.Key] = config.Var{Value: v.Value, Base: base}
	}
}

// checkNames keeps a file with a misspelt name from being passed over.
func (c *Case) checkNames() error {
	known := []string{settingsFile, inputDir, outputDir, rejectsFile, balanceFile}
	entries, err := os.ReadDir(c.dir)
	for _, entry := range entries {
		if meant, near := suggest.Closest(entry.Name(), known); near && meant != entry.Name() && !strings.HasSuffix(entry.Name(), "~") {
			return fmt.Errorf("%s is no part of a case; did you mean %q?", filepath.Join(c.dir, entry.Name()), meant)
		}
	}
	if _, missing := os.Stat(c.input()); err == nil && missing != nil {
		return fmt.Errorf("%s has no folder %s, for the files that stand in for the collector's", c.dir, inputDir)
	}
	return err
}

func (c *Case) input() string { return filepath.Join(c.dir, inputDir) }

// replaceTables has a workflow read the case's tables, and ask no database.
func (c *Case) replaceTables(w *workflow.Workflow) error {
	files, names := map[string]agent.Path{}, []string{}
	for _, t := range w.Tables {
		names = append(names, t.Name())
	}
	for _, given := range c.tables {
		files[given.Key] = given.Value
		if !slices.Contains(names, given.Key) {
			return fmt.Errorf("%s: the workflow has no table %q%s", filepath.Join(c.dir, settingsFile), given.Key, suggest.Hint(given.Key, names))
		}
	}
	for i, t := range w.Tables {
		if file, replaced := files[t.Name()]; replaced {
			w.Tables[i].ReadFrom(string(file))
		} else if t.Queried {
			return fmt.Errorf("the table %s comes from a database; give its rows in %s, as tables: {%[1]s: rows.csv}", t.Name(), filepath.Join(c.dir, settingsFile))
		}
	}
	return nil
}
