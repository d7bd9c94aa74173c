package batch

import (
	"cmp"
	"strings"
)

// Scope is what state belongs to, besides an agent: a workflow's name in a context.
type Scope string

// DefaultContext is that of a run which names none.
const DefaultContext = "default"

// SetAsideMark follows a workflow's name in that of the state which a reset has left.
const SetAsideMark = "-until-"

// ScopeOf returns the scope of a workflow in a context.
func ScopeOf(workflow, context string) Scope {
	return Scope(workflow + "@" + cmp.Or(context, DefaultContext))
}

// Context returns the name of the scope's context.
func (s Scope) Context() string {
	_, name, _ := strings.Cut(string(s), "@")
	return name
}

// Workflow returns the name of the scope's workflow.
func (s Scope) Workflow() string {
	name, _, _ := strings.Cut(string(s), "@")
	return name
}
