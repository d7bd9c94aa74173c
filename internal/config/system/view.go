package system

import (
	"cmp"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/pkg/agent"
)

// View is a system as one context sees it. The zero View has nothing in it.
type View struct {
	system  System
	name    string
	context Context
}

// In returns the view of a context, or with no name that of the default one.
func (s *System) In(context string) (View, error) {
	view := View{system: *s, name: context}
	if found := find(s.Contexts, view.Context()); found != nil {
		view.context = *found
	} else if view.Context() != batch.DefaultContext {
		return view, unknown("context", context, s.Contexts)
	}
	return view, nil
}

// Name implements [agent.System].
func (v View) Name() string { return v.system.Name }

// Context implements [agent.System].
func (v View) Context() string { return cmp.Or(v.name, batch.DefaultContext) }

// Property implements [agent.System].
func (v View) Property(name string) (string, bool) {
	if value := find(v.system.Properties, name); value != nil {
		return *value, true
	}
	return "", false
}

// Connection implements [agent.System].
func (v View) Connection(name string) (agent.Connection, error) {
	if bound := find(v.context.Connections, name); bound != nil {
		name = *bound
	}
	return v.system.Connection(name)
}

// Connections implements [agent.System].
func (v View) Connections() []agent.Connection {
	all := make([]agent.Connection, len(v.system.Connections))
	for i, profile := range v.system.Connections {
		all[i], _ = v.system.Connection(profile.Key) // it is there
	}
	return all
}

// Var returns the context's value for a variable. A path starts from the system file.
func (v View) Var(name string) (config.Var, bool) {
	if value := find(v.context.Vars, name); value != nil {
		return config.Var{Value: *value, Base: v.system.Dir}, true
	}
	return config.Var{}, false
}
