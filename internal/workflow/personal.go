package workflow

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/udr"
)

// discreet is a decoder whose format marks fields as personal.
type discreet interface{ PersonalFields() []string }

// grouper is an agent that keeps records together by a key. A dedupe is none, since its key may well have a quantity.
type grouper interface{ KeyFields() []udr.Field }

// copier is an agent that puts the values of fields into others.
type copier interface {
	CopiesOf(isWanted func(path string) bool) []string
}

// PersonalFields says of each name that a field of the workflow's records has whether it is personal, and whether such a field is traced.
func (w *Workflow) PersonalFields() store.Personal {
	marked := slices.Clone(w.Personal)
	for _, n := range w.Plan.Nodes {
		if decoder, marks := n.First.(discreet); marks {
			marked = append(marked, decoder.PersonalFields()...)
		}
	}
	found := store.Personal{Fields: map[string]bool{}}
	for _, n := range w.Plan.Nodes {
		addFields(found.Fields, n.Input, marked)
		for _, out := range n.Outputs {
			addFields(found.Fields, out.Carries, marked)
		}
	}
	for _, n := range w.Plan.Nodes {
		found.IsTraced = found.IsTraced || slices.ContainsFunc(n.Outputs, func(out plan.Output) bool { return out.TraceKey != nil && found.Covers(out.TraceKey.String()) })
	}
	found.Keys = w.keyFields(found)
	return found
}

// keyFields returns the names of the fields by which records are grouped or traced, and of copies of those or of personal ones.
func (w *Workflow) keyFields(personal store.Personal) []string {
	keys := store.Personal{Fields: map[string]bool{}}
	for _, n := range w.Plan.Nodes {
		if agent, groups := n.First.(grouper); groups {
			for _, field := range agent.KeyFields() {
				keys.Fields[field.Name] = true
			}
		}
		for _, out := range n.Outputs {
			if out.TraceKey != nil {
				keys.Fields[out.TraceKey.Field().Name] = true
			}
		}
	}
	identifies := func(path string) bool { return keys.Covers(path) || personal.Covers(path) }
	for _, n := range w.Plan.Nodes {
		if agent, copies := n.First.(copier); copies {
			for _, name := range agent.CopiesOf(identifies) {
				keys.Fields[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys.Fields))
}

// addFields reports whether a type has a personal field at any depth. A list or a map that has one
// is personal as a whole, since the usage keeps it as one text.
func addFields(fields map[string]bool, t *udr.Type, marked []string) (hasPersonal bool) {
	if t == nil {
		return false
	}
	hasPersonal = addFields(fields, t.Elem(), marked)
	for _, field := range t.Fields() {
		isWithin := addFields(fields, field.Type, marked)
		isPersonal := slices.Contains(marked, field.Name) || isWithin && field.Type.Kind() != udr.KindRecord
		fields[field.Name] = fields[field.Name] || isPersonal
		hasPersonal = hasPersonal || isPersonal || isWithin
	}
	return hasPersonal
}

// checkPersonal reports a name that no field has, since a misspelt one would hide nothing.
func (w *Workflow) checkPersonal() error {
	fields := w.PersonalFields().Fields
	for _, name := range w.Personal {
		if _, exists := fields[name]; !exists {
			return fmt.Errorf("no record has a field %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(fields))))
		}
	}
	return nil
}
