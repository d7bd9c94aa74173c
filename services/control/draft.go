package control

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

// draft is a version with some of its files edited. The server keeps nothing of it.
type draft struct {
	Workflow string            `json:"workflow"`
	Version  int               `json:"version" minimum:"0" doc:"0 is the folder that the workflow was last run from."`
	Context  string            `json:"context,omitempty"`
	Files    map[string]string `json:"files,omitempty" doc:"The text of each file that differs from the version's."`
	Replace  int               `json:"replace,omitempty" minimum:"0" doc:"The latest version, if the draft was made from another and is meant to undo it."`
}

func (s *Service) openDraft(ctx context.Context, d draft) (folder, error) {
	opened, err := s.openVersion(ctx, WorkflowVersion{d.Workflow, d.Version, d.Context})
	if err != nil {
		return opened, err
	}
	for name, text := range d.Files {
		opened.files[name] = []byte(text)
	}
	return opened, nil
}

// load checks a folder with the variables' defaults or, if those do not do, with the latest
// run's values. It leaves in the folder those that it has used.
func (s *Service) load(opened *folder, context string) (*workflow.Workflow, func(), error) {
	catalog, err := s.Cache.In(context)
	if err != nil {
		return nil, nil, missing("%v", err)
	}
	w, release, err := run.LoadFiles(opened.files, opened.dir, nil, catalog)
	if err != nil && len(opened.vars) > 0 {
		w, release, err = run.LoadFiles(opened.files, opened.dir, opened.vars, catalog)
	} else {
		opened.vars = nil
	}
	if err != nil {
		return nil, nil, err
	}
	return w, func() {
		_ = w.Plan.Close() // nothing of it has run for good
		release()
	}, nil
}

// outlineVersion leaves the tables unread, since it only draws a version.
func (s *Service) outlineVersion(ctx context.Context, of *WorkflowVersion) (outline, error) {
	d := draft{Workflow: of.Name, Version: of.Version, Context: of.Context}
	return s.outlineOf(ctx, d, func(opened *folder) (*workflow.Workflow, func(), error) { return s.load(opened, d.Context) })
}

func (s *Service) check(ctx context.Context, d draft) (outline, error) {
	return s.outlineOf(ctx, d, func(opened *folder) (*workflow.Workflow, func(), error) { return s.loadChecked(ctx, d, opened) })
}

// loadChecked is loadDraft, with the faults of the draft's tables as its mistakes.
func (s *Service) loadChecked(ctx context.Context, d draft, opened *folder) (*workflow.Workflow, func(), error) {
	w, release, err := s.loadDraft(ctx, opened, d.Context)
	if err != nil {
		return nil, nil, err
	}
	if faults := s.checkDraftTables(ctx, d, opened, w); len(faults) > 0 {
		release()
		return nil, nil, faults
	}
	return w, release, nil
}

func (s *Service) outlineOf(ctx context.Context, d draft, load func(*folder) (*workflow.Workflow, func(), error)) (outline, error) {
	opened, err := s.openDraft(ctx, d)
	if err != nil {
		return outline{}, err
	}
	root := new(config.Document).Parse(opened.files[workflow.FileName])
	shown := outline{Findings: []finding{}, Agents: []agentOutline{}, Types: []recordType{}, Vars: map[string]string{}, Written: s.writtenAgents(root)}
	w, release, err := load(&opened)
	report, hasMistakes := errors.AsType[config.Report](err)
	if err == nil {
		defer release()
		report = w.Warnings
		shown.describe(w)
	} else if !hasMistakes {
		return shown, err
	}
	for _, f := range report {
		if name, inside := opened.nameOf(f.File); inside {
			f.File = name
		}
		shown.Findings = append(shown.Findings, finding{f.File, f.Line, f.Column, f.Message, f.Warning})
	}
	return shown, nil
}

func (s *Service) deployDraft(ctx context.Context, d draft) (client.Version, error) {
	opened, err := s.openDraft(ctx, d)
	if err != nil {
		return client.Version{}, err
	}
	w, release, err := s.loadChecked(ctx, d, &opened)
	if err != nil {
		return client.Version{}, err
	}
	defer release()
	if err := s.requireUnusedName(ctx, d.Workflow, w.Name); err != nil {
		return client.Version{}, err
	}
	vars := map[string]client.Var{}
	for name, v := range opened.vars {
		if _, declared := w.Vars[name]; declared {
			vars[name] = client.Var{Value: v.Value, Base: v.Base}
		}
	}
	// As weir deploy does, it leaves out a file that nothing names.
	maps.DeleteFunc(opened.files, func(name string, _ []byte) bool { return opened.vars == nil && !slices.Contains(w.Files, name) })
	return s.deploy(ctx, client.Deployment{Dir: opened.dir, Files: opened.files, Vars: vars, Context: d.Context, Replace: d.Replace}, &d)
}

type settingChange struct {
	Text    string `json:"text" doc:"The workflow.yaml to change."`
	Agent   int    `json:"agent" minimum:"0" doc:"The agent's place in the list, from 0."`
	Setting string `json:"setting" minLength:"1"`
	Beside  bool   `json:"beside,omitempty" doc:"The setting is one that stands beside an agent, such as routes."`
	Value   string `json:"value" doc:"YAML, or nothing to remove the setting."`
}

// setSetting returns the new text.
func (s *Service) setSetting(_ context.Context, change settingChange) (string, error) {
	file, given := &config.Document{Name: workflow.FileName}, &config.Document{Name: change.Setting}
	root := file.Parse([]byte(change.Text))
	path := []string{"agents", strconv.Itoa(change.Agent)}
	var value *config.Value
	if change.Value != "" {
		value = given.Parse([]byte(change.Value))
	}
	if report := slices.Concat(file.Report, given.Report); len(report) > 0 {
		return "", report
	}
	item := root.Get(path[0]).Get(path[1])
	factory, written := s.kindOf(item)
	if factory == nil {
		return "", invalid("the workflow has no agent of a known kind at place %d", change.Agent)
	}
	within := []string{factory.Kind(), change.Setting}
	switch isShort := written.Kind == config.Scalar || written.Kind == config.List; {
	case change.Beside:
		within = within[1:]
	case isShort && change.Setting == config.Shorthand(factory.NewSettings()) && value != nil:
		within = within[:1]
	case isShort:
		value = spellOut(factory, written).With(within[1:], value)
		within = within[:1]
	}
	if item.Kind == config.Scalar { // a kind alone
		value = new(config.Value).With([]string{factory.Kind()}, written).With(within, value)
		within = nil
	}
	text, err := config.Rewrite(change.Text, root, append(path, within...), value)
	if err != nil {
		return "", invalid("%v", err)
	}
	return text, nil
}

// kindOf returns the factory of an item in the list of agents, or nil, and its settings.
func (s *Service) kindOf(item *config.Value) (*agent.Factory, *config.Value) {
	for _, factory := range s.Cache.Catalog.Agents {
		if written := item.Get(factory.Kind()); written != nil {
			return &factory, written
		} else if item != nil && item.Kind == config.Scalar && item.Text == factory.Kind() {
			return &factory, &config.Value{Kind: config.Mapping}
		}
	}
	return nil, nil
}

// spellOut gives a shorthand its key.
func spellOut(factory *agent.Factory, written *config.Value) *config.Value {
	if written.Kind != config.Scalar && written.Kind != config.List {
		return written
	}
	return new(config.Value).With([]string{config.Shorthand(factory.NewSettings())}, written)
}
