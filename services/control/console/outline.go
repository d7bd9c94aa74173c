package console

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"github.com/invopop/jsonschema"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Outline is what checking a workflow shows.
type Outline struct {
	Findings []finding         `json:"findings"`
	Written  []writtenAgent    `json:"written" doc:"The agents as the file lists them, even if it has mistakes."`
	Agents   []agentOutline    `json:"agents" doc:"Upstream first. This and what follows is empty if there are mistakes."`
	Types    []recordType      `json:"types"`
	Vars     map[string]string `json:"vars"`
}

type finding struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	Warning bool   `json:"warning"`
}

type writtenAgent struct {
	Name     string                  `json:"name"`
	Kind     string                  `json:"kind" doc:"Empty if it is unknown."`
	Line     int                     `json:"line"`
	Settings map[string]writtenValue `json:"settings"`
	Beside   map[string]writtenValue `json:"beside" doc:"Its name, routes, totals and roll."`
}

type writtenValue struct {
	YAML  string   `json:"yaml"`
	Texts []string `json:"texts" doc:"The text of a single value, or of each in a list."`
}

type agentOutline struct {
	Name     string         `json:"name"`
	Kind     string         `json:"kind"`
	Collects bool           `json:"collects"`
	Input    string         `json:"input"`
	Routes   []routeOutline `json:"routes"`
	Metrics  []typedName    `json:"metrics"`
}

type routeOutline struct {
	Name string   `json:"name"`
	Type string   `json:"type"`
	To   []string `json:"to"`
}

type recordType struct {
	Name   string      `json:"name"`
	Fields []typedName `json:"fields"`
}

type typedName struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Optional bool   `json:"optional"`
}

// Outline draws a version, and leaves its tables unread.
func (e *Editor) Outline(ctx context.Context, of *WorkflowVersion) (Outline, error) {
	d := Draft{Workflow: of.Name, Version: of.Version, Context: of.Context}
	return e.outlineOf(ctx, d, func(opened *folder) (*workflow.Workflow, func(), error) { return e.load(opened, d.Context) })
}

// Check reports the mistakes of a draft and its tables, and draws it if it has none.
func (e *Editor) Check(ctx context.Context, d Draft) (Outline, error) {
	return e.outlineOf(ctx, d, func(opened *folder) (*workflow.Workflow, func(), error) { return e.loadChecked(ctx, d, opened) })
}

func (e *Editor) outlineOf(ctx context.Context, d Draft, load func(*folder) (*workflow.Workflow, func(), error)) (Outline, error) {
	opened, err := e.openDraft(ctx, d)
	if err != nil {
		return Outline{}, err
	}
	root := new(config.Document).Parse(opened.files[workflow.FileName])
	shown := Outline{Findings: []finding{}, Agents: []agentOutline{}, Types: []recordType{}, Vars: map[string]string{}, Written: e.writtenAgents(root)}
	w, release, err := load(&opened)
	report, hasMistakes := errors.AsType[config.Report](err)
	if err != nil && !hasMistakes {
		return shown, err
	}
	if !hasMistakes {
		defer release()
		report = w.Warnings
		shown.describe(w)
	}
	for _, f := range report {
		if name, inside := opened.nameOf(f.File); inside {
			f.File = name
		}
		shown.Findings = append(shown.Findings, finding{f.File, f.Line, f.Column, f.Message, f.Warning})
	}
	return shown, nil
}

func (e *Editor) writtenAgents(root *config.Value) []writtenAgent {
	all, listed := []writtenAgent{}, root.Get("agents")
	if listed == nil || listed.Kind != config.List {
		return all
	}
	for _, item := range listed.Items {
		written := writtenAgent{Line: item.Line, Settings: map[string]writtenValue{}, Beside: writtenValues(item)}
		if factory, given := e.kindOf(item); factory != nil {
			written.Name = factory.Kind()
			written.Kind = factory.Kind()
			written.Settings = writtenValues(expandShorthand(factory, given))
			delete(written.Beside, written.Kind)
		}
		if name := item.Get("name"); name != nil {
			written.Name = name.Text
		}
		all = append(all, written)
	}
	return all
}

func writtenValues(mapping *config.Value) map[string]writtenValue {
	all := map[string]writtenValue{}
	for i, key := range mapping.Keys {
		v := mapping.Items[i]
		written := writtenValue{YAML: v.Flow(), Texts: []string{}}
		items := []*config.Value{v}
		if v.Kind == config.List {
			items = v.Items
		}
		for _, item := range items {
			if item.Kind == config.Scalar {
				written.Texts = append(written.Texts, item.Text)
			}
		}
		if v.Kind != config.Empty {
			all[key.Text] = written
		}
	}
	return all
}

func (o *Outline) describe(w *workflow.Workflow) {
	for name, v := range w.Vars {
		o.Vars[name] = v.Value
	}
	for _, a := range w.Plan.Outline() {
		shown := agentOutline{Name: a.Name, Kind: a.Kind, Collects: a.Collects, Routes: []routeOutline{}, Metrics: typedNames(a.Metrics)}
		if a.Input != nil {
			shown.Input = a.Input.String()
		}
		for _, route := range a.Routes {
			shown.Routes = append(shown.Routes, routeOutline{route.Name, route.Carries.String(), route.To})
			o.addType(route.Carries)
		}
		o.Agents = append(o.Agents, shown)
	}
	for _, name := range w.Plan.Types().Names() {
		t, _ := w.Plan.Types().Find(name)
		o.addType(t)
	}
	for _, table := range w.Tables {
		o.addType(table.Row())
	}
}

// addType adds the record types that t is or holds.
func (o *Outline) addType(t *udr.Type) {
	switch {
	case t == nil:
	case t.Kind() != udr.KindRecord:
		o.addType(t.Elem())
	case !slices.ContainsFunc(o.Types, func(known recordType) bool { return known.Name == t.String() }):
		o.Types = append(o.Types, recordType{t.String(), typedNames(t.Fields())})
		for _, field := range t.Fields() {
			o.addType(field.Type)
		}
	}
}

func typedNames(fields []udr.Field) []typedName {
	all := make([]typedName, len(fields))
	for i, field := range fields {
		all[i] = typedName{field.Name, field.Type.String(), field.Optional}
	}
	return all
}

// SettingChange sets or removes one setting of an agent.
type SettingChange struct {
	Text    string `json:"text" doc:"The workflow.yaml to change."`
	Agent   int    `json:"agent" minimum:"0" doc:"The agent's place in the list, from 0."`
	Setting string `json:"setting" minLength:"1"`
	Beside  bool   `json:"beside,omitempty" doc:"The setting is one that stands beside an agent, such as routes."`
	Value   string `json:"value" doc:"YAML, or nothing to remove the setting."`
}

// SetSetting returns the text with the change made.
func (e *Editor) SetSetting(_ context.Context, change SettingChange) (string, error) {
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
	factory, written := e.kindOf(item)
	if factory == nil {
		return "", refusal.Invalid("the workflow has no agent of a known kind at place %d", change.Agent)
	}
	within := []string{factory.Kind(), change.Setting}
	isShort := written.Kind == config.Scalar || written.Kind == config.List
	switch {
	case change.Beside:
		within = within[1:]
	case isShort && change.Setting == config.Shorthand(factory.NewSettings()) && value != nil:
		within = within[:1]
	case isShort:
		value = expandShorthand(factory, written).With(within[1:], value)
		within = within[:1]
	}
	if item.Kind == config.Scalar { // a kind alone
		value = new(config.Value).With([]string{factory.Kind()}, written).With(within, value)
		within = nil
	}
	text, err := config.Rewrite(change.Text, root, append(path, within...), value)
	if err != nil {
		return "", refusal.Invalid("%v", err)
	}
	return text, nil
}

// kindOf returns the factory of an item in the list of agents, or nil, and its settings.
func (e *Editor) kindOf(item *config.Value) (*agent.Factory, *config.Value) {
	for _, factory := range e.Cache.Catalog.Agents {
		if written := item.Get(factory.Kind()); written != nil {
			return &factory, written
		} else if item != nil && item.Kind == config.Scalar && item.Text == factory.Kind() {
			return &factory, &config.Value{Kind: config.Mapping}
		}
	}
	return nil, nil
}

// expandShorthand gives a shorthand its key.
func expandShorthand(factory *agent.Factory, written *config.Value) *config.Value {
	if written.Kind != config.Scalar && written.Kind != config.List {
		return written
	}
	return new(config.Value).With([]string{config.Shorthand(factory.NewSettings())}, written)
}

// AgentSchemas holds the JSON Schema of the settings of each kind of agent.
type AgentSchemas struct {
	Kinds       map[string]any `json:"kinds"`
	Definitions any            `json:"$defs"`
}

// AgentSchemas returns those of this program's agents.
func (e *Editor) AgentSchemas() AgentSchemas {
	formats := &jsonschema.Schema{Type: "string"}
	for _, f := range e.Cache.Catalog.Formats.Formats {
		formats.Examples = append(formats.Examples, f.Name)
	}
	kinds := map[string]any{}
	definitions := jsonschema.Definitions{reflect.TypeFor[format.Format]().String(): formats}
	for _, factory := range e.Cache.Catalog.Agents {
		kinds[factory.Kind()] = config.Describe(factory.NewSettings(), definitions)
	}
	return AgentSchemas{kinds, definitions}
}
