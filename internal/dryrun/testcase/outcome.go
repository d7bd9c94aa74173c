package testcase

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/dryrun"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/internal/workflow/plan"
)

// Outcome is what came of a case, as the content of its files by their paths within it.
type Outcome map[string][]byte

// reject is the part of an ECS entry that is the same in every run.
type reject struct {
	Source  string `json:"source"`
	Line    int64  `json:"line,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	Agent   string `json:"agent"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

// farFuture is the default of the setting now.
var farFuture = time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)

// Run makes a dry run of a workflow on the case's input and tables.
func (c *Case) Run(ctx context.Context, on dryrun.Machine, w *workflow.Workflow) (Outcome, error) {
	if err := errors.Join(c.replaceTables(w), dryrun.Feed(w.Plan, c.input())); err != nil {
		return nil, err
	}
	for _, n := range w.Plan.Nodes {
		if reader, reads := n.First.(plan.ClockReader); reads && reader.NeedsClock() && c.Now.Equal(farFuture) {
			return nil, fmt.Errorf("%s has a result for each window up to the present, so say when that is: put a line such as now: 2026-12-01T02:00:00Z in %s", n.Name, settingsFile)
		}
	}
	dry, err := dryrun.Recorded(w, "", c.Now)
	if err != nil {
		return nil, err
	}
	defer dry.Close()
	dry.MaxRejects = math.MaxInt32
	result, err := dry.Complete(ctx, on)
	if err != nil {
		return nil, err
	}
	return newOutcome(w.Dir, result, dry.Recording)
}

// newOutcome encodes the results of the workflow in the folder home.
func newOutcome(home string, result dryrun.Result, delivered *dryrun.Recording) (Outcome, error) {
	o := Outcome{rejectsFile: nil}
	o.add(balanceFile, result.Counts())
	for _, e := range result.Rejects {
		if e.Line > 0 { // the offset would depend on how the lines end
			e.Offset = 0
		}
		o.add(rejectsFile, reject{e.Source, e.Line, e.Offset, e.Agent, e.Code, strings.ReplaceAll(e.Message, home+string(filepath.Separator), "")})
	}
	for _, forwarder := range delivered.Forwarders() {
		name := filepath.Join(outputDir, forwarder+outputSuffix)
		for record, err := range delivered.Records(forwarder) {
			if err != nil {
				return nil, fmt.Errorf("read the output of %s: %w", forwarder, err)
			}
			if o[name], err = jsonl.Append(o[name], record); err != nil {
				return nil, fmt.Errorf("in the output of %s: %w", forwarder, err)
			}
		}
	}
	return o, nil
}

func (o Outcome) add(name string, value any) {
	content := bytes.NewBuffer(o[name])
	encoder := json.NewEncoder(content)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it holds only text and whole numbers
	o[name] = content.Bytes()
}

// Check returns how an outcome differs from what the case expects. A file that is not
// there expects nothing.
func (c *Case) Check(got Outcome) (differences []string, err error) {
	if _, err := os.Stat(filepath.Join(c.dir, balanceFile)); errors.Is(err, fs.ErrNotExist) {
		return []string{filepath.Join(c.dir, balanceFile) + " is missing"}, nil
	}
	names, err := c.namesBeside(got)
	for _, name := range names {
		found, fault := c.checkFile(name, got[name])
		differences = append(differences, found...)
		err = errors.Join(err, fault)
	}
	return differences, err
}

// Update makes the case expect an outcome. It returns the files that it has had to change.
func (c *Case) Update(got Outcome) (changed []string, err error) {
	names, err := c.namesBeside(got)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if differences, fault := c.checkFile(name, got[name]); len(differences) == 0 && fault == nil {
			continue
		}
		path := filepath.Join(c.dir, name)
		changed = append(changed, path)
		if err := writeOrRemove(path, got[name]); err != nil {
			return changed, err
		}
	}
	return changed, nil
}

func writeOrRemove(path string, content []byte) error {
	if len(content) == 0 {
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}

// namesBeside returns the files of an outcome, and those of any other output that the case expects.
func (c *Case) namesBeside(got Outcome) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(c.dir, outputDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names := slices.Collect(maps.Keys(got))
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, outputSuffix) {
			names = append(names, filepath.Join(outputDir, name))
		} else if !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, "~") {
			return nil, fmt.Errorf("%s would not be compared; the records of a forwarder go in FORWARDER%s", filepath.Join(c.dir, outputDir, name), outputSuffix)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (c *Case) checkFile(name string, content []byte) ([]string, error) {
	path := filepath.Join(c.dir, name)
	expected, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	want, wantErr := parseObjects(path, expected)
	got, gotErr := parseObjects(path, content)
	if err := errors.Join(wantErr, gotErr); err != nil {
		return nil, err
	}
	return compareObjects(path, want, got), nil
}
