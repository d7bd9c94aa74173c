package console

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// Outline is what checking a workflow shows.
type Outline struct {
	Findings []finding             `json:"findings"`
	Written  []writtenAgent        `json:"written" doc:"The agents as the file lists them, even if it has mistakes."`
	Agents   []agentOutline        `json:"agents" doc:"Upstream first. This and what follows is empty if there are mistakes."`
	Types    []recordType          `json:"types"`
	Vars     map[string]string     `json:"vars" doc:"The value that each has unless it is given one. It is empty if there is no default."`
	Required []string              `json:"required" doc:"The variables that have no default."`
	Given    map[string]client.Var `json:"given" doc:"The values without which it could not be checked."`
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
	shown := Outline{Findings: []finding{}, Agents: []agentOutline{}, Given: map[string]client.Var{}, Types: []recordType{}, Vars: map[string]string{}, Written: e.writtenAgents(root)}
	catalog, err := e.Cache.CatalogFor(d.Context)
	if err != nil {
		return shown, err
	}
	shown.addVars(root.Get("vars"), catalog)
	w, release, err := load(&opened)
	report, hasMistakes := errors.AsType[config.Report](err)
	if err != nil && !hasMistakes {
		return shown, err
	}
	if !hasMistakes {
		defer release()
		report = w.Warnings
		shown.Given = run.DescribeVars(opened.vars)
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

// addVars goes by the text, so that a workflow which lacks a value can still be given one.
func (o *Outline) addVars(declared *config.Value, catalog workflow.Catalog) {
	o.Required = []string{}
	for i := 0; declared != nil && i < len(declared.Keys); i++ {
		name, usual := declared.Keys[i].Text, declared.Items[i]
		o.Vars[name] = usual.Text
		if v, inContext := catalog.System.Var(name); inContext {
			o.Vars[name] = v.Value
		} else if usual.Kind == config.Empty {
			o.Vars[name] = ""
			o.Required = append(o.Required, name)
		}
	}
}

func (o *Outline) describe(w *workflow.Workflow) {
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
