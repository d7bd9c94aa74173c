package aggregate

import (
	"slices"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Amounts implements [plan.Adjuster].
func (a *aggregator) Amounts() (names []string) {
	if a.layout == nil { // its input is at fault
		return nil
	}
	for i := range a.columns {
		if c := &a.columns[i]; c.isAmount() {
			names = append(names, c.result.Name)
		}
	}
	return names
}

// wouldMisread reports whether a column would go wrong by the adjustment of an earlier aggregate.
func (l *layout) wouldMisread(c column, config agent.Config) bool {
	switch c.function {
	case count:
		return true
	case scripted:
		return !l.knowsAdjustments && !c.isDerived()
	case sum:
		return mayBeNewValue(config.Workflow(), config.Name(), c.source.Field().Name)
	}
	return grouping.AddsUp(c.source.Field().Type)
}

// mayBeNewValue reports whether a field that reaches an agent may be a number that adjustments hold whole.
func mayBeNewValue(w agent.Workflow, name, field string) bool {
	return slices.ContainsFunc(w.Agent(name).Before, func(before string) bool {
		step := w.Agent(before)
		result := step.Outputs[agent.MainRoute]
		if step.Amounts == nil || result == nil {
			return mayBeNewValue(w, before, field)
		}
		return !slices.Contains(step.Amounts, field) && slices.ContainsFunc(result.Fields(), func(f udr.Field) bool {
			return grouping.AddsUp(f.Type) && !slices.Contains(step.Amounts, f.Name)
		})
	})
}

// holdsAmounts reports whether values of a type can be subtracted: numbers that add up, or a map of those.
func holdsAmounts(t *udr.Type) bool {
	return grouping.AddsUp(t) || t.Kind() == udr.KindMap && grouping.AddsUp(t.Elem())
}

// subtract returns a less b, which hold amounts of the type t. What is absent counts as zero, and
// a map leaves out the keys whose amounts are equal.
func subtract(a, b udr.Value, t *udr.Type) (udr.Value, error) {
	if t.Kind() != udr.KindMap {
		return grouping.FromDecimal(grouping.AsDecimal(a).Sub(grouping.AsDecimal(b)), t)
	}
	differences := new(udr.Map)
	for _, either := range []udr.Value{a, b} {
		for key := range either.Map().All() {
			difference, err := subtract(a.Map().Get(key), b.Map().Get(key), t.Elem())
			if err != nil {
				return udr.Value{}, err
			}
			if !grouping.AsDecimal(difference).IsZero() {
				differences.Set(key, difference)
			}
		}
	}
	return udr.MapValue(differences), nil
}
