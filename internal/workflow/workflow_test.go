package workflow_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/agents/decode"
	"github.com/weir/weir/internal/agents/dedupe"
	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/encode"
	"github.com/weir/weir/internal/agents/filter"
	"github.com/weir/weir/internal/agents/script"
	"github.com/weir/weir/internal/agents/write"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/builtin"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// probeSettings has a setting of each sort.
type probeSettings struct {
	Text  string        `yaml:"text" shorthand:"true"`
	Count int           `yaml:"count" default:"10"`
	On    bool          `yaml:"on"`
	Wait  time.Duration `yaml:"wait"`
	Paths []agent.Path  `yaml:"paths"`
	Retry struct {
		Times int `yaml:"times"`
	} `yaml:"retry"`
}

// probe is an agent that shows what it was given.
type probe struct {
	agent.Consumer
	settings probeSettings
	types    *udr.Registry
}

func (p *probe) Configure(c agent.Config) error {
	p.types = c.System().Types()
	c.Output(agent.MainRoute, c.Input())
	return nil
}

var formats = format.Catalog{Formats: []format.Format{builtin.Asterisk, csv.Format}}

// folder is a workflow's folder.
type folder struct {
	testing.TB
	dir   string
	probe probe
	vars  map[string]config.Var
}

func newFolder(t testing.TB) *folder { return &folder{TB: t, dir: t.TempDir()} }

func (f *folder) write(name, content string) {
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600); err != nil {
		f.Fatal(err)
	}
}

func (f *folder) load(yaml string) (*workflow.Workflow, error) {
	f.write(workflow.FileName, yaml)
	return workflow.Load(f.dir, f.vars, workflow.Catalog{Formats: formats, Agents: []agent.Factory{
		disk.Factory, decode.Factory, filter.Factory, dedupe.Factory,
		script.Factory, encode.Factory, write.Factory,
		agent.Define("probe", func(s probeSettings) *probe { f.probe.settings = s; return &f.probe }),
	}})
}

func (f *folder) mustLoad(yaml string) *workflow.Workflow {
	f.Helper()
	w, err := f.load(yaml)
	if err != nil {
		f.Fatal(err)
	}
	return w
}

// expect compares texts, leaving the folder out of paths.
func (f *folder) expect(got any, want string) {
	f.Helper()
	if text := strings.ReplaceAll(fmt.Sprint(got), f.dir+"/", ""); text != want {
		f.Errorf("\n got %s\nwant %s", text, want)
	}
}

// with returns a workflow whose line 2 is section, and whose third agent, on line 6, is middle.
func with(section, middle string) string {
	return "name: test\n" + section + "\nagents:\n  - disk: in\n  - decode: asterisk\n  - " + middle + "\n  - encode: csv\n  - write: out\n"
}

func TestSettingsReachTheAgentAsWritten(t *testing.T) {
	for written, want := range map[string]string{
		"probe":       "{ 10 false 0s [] {0}}",
		"probe: 0044": "{0044 10 false 0s [] {0}}",
		"probe: {text: no, count: 010, on: true, wait: 2d}": "{no 10 true 48h0m0s [] {0}}",
		"probe: {text: 1.50, count: , wait: 1m30s}":         "{1.50 10 false 1m30s [] {0}}",
		"probe: {paths: [a, /b/../c], retry: {times: 3}}":   "{ 10 false 0s [a /c] {3}}",
		"probe: {paths: &one a, text: *one}":                "{a 10 false 0s [a] {0}}",
		"probe: |-\n      two\n      lines":                 "{two\nlines 10 false 0s [] {0}}",
	} {
		f := newFolder(t)
		f.mustLoad(with("", written))
		f.expect(f.probe.settings, want)
	}
}

func TestVariablesAreFilledInOnce(t *testing.T) {
	f := newFolder(t)
	f.vars = map[string]config.Var{"b": {Value: "${a}: {"}, "needed": {Value: "7"}, "dropped": {Inherited: true}}
	f.mustLoad(with("vars: {a: 01, b: unused, needed: }", `probe: {text: "${a}+${b}+$${a}+$a", count: "${needed}"}`))
	f.expect(f.probe.settings, "{01+${a}: {+${a}+$a 7 false 0s [] {0}}")
}

func TestAPathIsRelativeToWhereItsStartWasWritten(t *testing.T) {
	f := newFolder(t)
	f.vars = map[string]config.Var{"given": {Value: "g", Base: "/shell"}}
	f.mustLoad(with("vars: {own: o, given: x}", `probe: {paths: ["${own}", "${given}/sub", "sub/${given}"]}`))
	f.expect(f.probe.settings.Paths[0] == agent.Path(filepath.Join(f.dir, "o")), "true")
	f.expect(f.probe.settings.Paths, "[o /shell/g/sub sub/g]")
}

func TestTypesMayBeWrittenInAnyOrder(t *testing.T) {
	f := newFolder(t)
	f.mustLoad(with(`types:
  Call:
    id: readonly string
    charge: decimal(4)?
    legs: table(Leg)
    tags: map(string, list(Leg))
  Leg: {at: time}`, "probe"))
	call, _ := f.probe.types.Find("Call")
	f.expect(call.Fields(), "[{id string false true false} {charge decimal(4) true false false} {legs table(Leg) false false false} {tags map(string, list(Leg)) false false false}]")
	f.expect(f.probe.types.Names(), "[Asterisk Call Leg]")
}

func TestOnCancelHasThreeBehaviours(t *testing.T) {
	for section, want := range map[string]string{
		"": "{false 0}", "on_cancel: continue": "{false 0}", "on_cancel: abort": "{true 0}", "on_cancel: {abort_after: 3}": "{false 3}",
	} {
		f := newFolder(t)
		f.expect(f.mustLoad(with(section, "probe")).OnCancel, want)
	}
}

func TestTablesAreReadOnlyOnRequest(t *testing.T) {
	f := newFolder(t)
	w := f.mustLoad(with("tables: {rates: {file: rates.csv, prefix: p, columns: {p: string}}}", "probe"))
	_, err := w.Tables[0].Read(t.Context())
	f.expect(err, "open rates.csv: no such file or directory")
	f.write("rates.csv", "p\n44\n")
	content, err := w.Tables[0].Read(t.Context())
	f.expect(errors.Join(err, w.Tables[0].Load(content)), "<nil>")
}

func TestFilesThatAreNamedInTheFolderAreListed(t *testing.T) {
	f := newFolder(t)
	f.write("rates.csv", "p\n44\n")
	f.write("unused.csv", "")
	w := f.mustLoad(with("tables: {rates: {file: rates.csv, prefix: p, columns: {p: string}}}", "probe"))
	f.expect(w.Files, "[workflow.yaml rates.csv]")
}

func TestAWarningDoesNotKeepAWorkflowFromRunning(t *testing.T) {
	f := newFolder(t)
	w := f.mustLoad(`name: test
agents:
  - disk: in
  - {decode: asterisk, routes: [encode, dedupe]}
  - encode: csv
  - write: all
  - dedupe: {key: uniqueid, window: 1d}
  - {encode: csv, name: once}
  - {write: out, name: billing}
`)
	f.expect(w.Warnings, `workflow.yaml:6:5: warning: write: records reach this forwarder without passing dedupe, so their duplicates are delivered too
      - write: all
        ^`)
	f.expect(w.Plan.StateMeanings(), "map[billing:one sequence of files dedupe:keys of (uniqueid string) disk:the sources of a disk collector write:one sequence of files]")
}
