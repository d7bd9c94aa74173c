package console

import (
	"context"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/config"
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

// AgentChange adds an agent to the list, or removes one.
type AgentChange struct {
	Text  string `json:"text" doc:"The workflow.yaml to change."`
	Place int    `json:"place" minimum:"0" doc:"The place in the list, from 0, of the new agent or of the one to remove."`
	Kind  string `json:"kind,omitempty" doc:"That of the new agent. Leave it out to remove one."`
}

// ChangeAgents returns the text with the change made.
func (e *Editor) ChangeAgents(_ context.Context, change AgentChange) (string, error) {
	file := &config.Document{Name: workflow.FileName}
	root := file.Parse([]byte(change.Text))
	if len(file.Report) > 0 {
		return "", file.Report
	}
	var item *config.Value
	if change.Kind != "" {
		item = newAgent(change.Kind, e.writtenAgents(root))
	}
	text, err := config.Splice(change.Text, root, "agents", change.Place, item)
	if err != nil {
		return "", refusal.Invalid("%v", err)
	}
	return text, nil
}

// newAgent returns one with no settings, and with a name if another has that of its kind.
func newAgent(kind string, others []writtenAgent) (item *config.Value) {
	name := kind
	for n := 2; slices.ContainsFunc(others, func(other writtenAgent) bool { return other.Name == name }); n++ {
		name = kind + "-" + strconv.Itoa(n)
	}
	if name != kind {
		item = item.With([]string{"name"}, &config.Value{Kind: config.Scalar, Text: name})
	}
	return item.With([]string{kind}, &config.Value{Kind: config.Mapping})
}
