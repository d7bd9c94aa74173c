package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// adjustmentField is true in an aggregate's result that corrects an earlier one.
const adjustmentField = "adjustment"

// aggregatesBefore returns the nearest one on each way to an agent.
func aggregatesBefore(w agent.Workflow, name string) (found []agent.Step) {
	seen := map[string]bool{}
	for ahead := w.Agent(name).Before; len(ahead) > 0; ahead = ahead[1:] {
		if seen[ahead[0]] {
			continue
		}
		seen[ahead[0]] = true
		if step := w.Agent(ahead[0]); step.Amounts != nil {
			found = append(found, step)
		} else {
			ahead = append(ahead, step.Before...)
		}
	}
	return found
}

// followAggregates learns which columns hold a difference in an adjustment, and refuses to add up those that do not.
func (f *forwarder) followAggregates(config agent.Config) (err error) {
	for _, step := range aggregatesBefore(config.Workflow(), config.Name()) {
		result := step.Outputs[agent.MainRoute]
		if result == nil {
			continue
		}
		for i := range f.columns {
			c := &f.columns[i]
			c.differs = c.differs || slices.Contains(step.Amounts, c.field.Name)
		}
		if f.Mode == modeAdd {
			err = errors.Join(err, f.checkAdded(result, step.Amounts, result == config.Input()))
		}
	}
	return err
}

// checkAdded takes the word of the setting add if a script has made other records of the results.
func (f *forwarder) checkAdded(result *udr.Type, amounts []string, direct bool) error {
	for _, field := range result.Fields() {
		if !newColumn(field).isNumber() || slices.Contains(amounts, field.Name) || slices.Contains(f.Key, field.Name) {
			continue
		}
		if f.Add != nil && (!direct || !slices.Contains(f.Add, field.Name)) {
			continue
		}
		remedy := "list in add the fields that come from its counts and sums"
		if direct && len(amounts) > 0 {
			remedy = "set add: [" + strings.Join(amounts, ", ") + "]"
		} else if direct {
			remedy = "use mode: replace"
		}
		return agent.Mistakef("mode", "%s of the aggregate is no count or sum, so a late record would add it a second time; %s", field.Name, remedy)
	}
	return nil
}

// checkAdjustment refuses one that would put a difference in the place of a total.
func (f *forwarder) checkAdjustment(r *udr.Record) error {
	if f.Mode == modeInsert {
		return nil
	}
	overwritten := slices.IndexFunc(f.columns, func(c column) bool { return c.differs && !c.adds })
	if overwritten < 0 {
		return nil
	}
	flag, has := r.Type().Index(adjustmentField)
	if !has || r.At(flag).Kind() != udr.KindBool || !r.At(flag).Bool() {
		return nil
	}
	return fmt.Errorf("it is an adjustment, whose %s is a difference and would overwrite the total; add that field, with mode: add, and replay it",
		f.columns[overwritten].field.Name)
}
