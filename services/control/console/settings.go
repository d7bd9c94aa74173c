package console

import (
	"context"
	"reflect"
	"slices"
	"strconv"

	"github.com/invopop/jsonschema"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
)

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
