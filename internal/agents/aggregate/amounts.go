package aggregate

import (
	"slices"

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

// adjustmentMark ends the source of an adjustment, and so of all that is made from one.
const adjustmentMark = " (adjustment)"

// wouldMisread reports whether a column would go wrong by the adjustment of an earlier aggregate.
func (l *layout) wouldMisread(c column, config agent.Config) bool {
	switch c.function {
	case count:
		return true
	case scripted:
		return !l.knowsAdjustments
	case sum:
		return mayBeNewValue(config.Workflow(), config.Name(), c.source.Field().Name)
	}
	return addsUp(c.source.Field().Type)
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
			return addsUp(f.Type) && !slices.Contains(step.Amounts, f.Name)
		})
	})
}
