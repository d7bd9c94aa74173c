package allowance

import (
	"errors"
	"fmt"
	"go/token"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/quagmt/udecimal"
	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/script"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	// maxRollover is over two years of days.
	maxRollover = 1000
	minRemember = 24 * time.Hour
)

// maxQuantity keeps sums within a decimal's 38 digits.
var maxQuantity = udecimal.MustFromInt64(1e15, 0)

// layout is what the settings come to. All values of the agent share it.
type layout struct {
	grouping.Grouping
	name string
	use  udr.Path
	// amounts holds the positions of the input's fields that the workflow lists as such.
	amounts         []int
	grant, cycleDay term
	percentages     []int
	// topUpTable is nil if there are none.
	topUpTable *topUpTable
	// program is nil if no term is a function.
	program *script.Program

	// A result is a record that leaves, an alert one of a threshold, and a view what operators are shown.
	input, keyType, result, alert, view *udr.Type
	inputID                             textID
	meaning                             string
	fingerprint                         uint32
}

// term is a setting that is a number, or else names a function of the script.
type term struct {
	number   udr.Decimal
	function string
}

// The fields that follow a record's own in a result.
const (
	windowStartField = iota
	usedBeforeField
	includedField
	excessField
	adjustmentField
)

// newLayout returns a layout with no result type if the mistakes hide that.
func newLayout(s Settings, c agent.Config) (*layout, error) {
	groups, groupErr := grouping.New(c.Input(), s.Key, s.Time, s.Window, s.Timezone)
	l := &layout{Grouping: groups, name: c.Name(), input: c.Input()}
	if len(s.Key) == 0 || s.Window == "" {
		groupErr = errors.Join(groupErr, agent.Mistakef("", "an allowance needs a key and a window"))
	}
	if err := errors.Join(groupErr, l.resolveUse(s.Use)); err != nil {
		return l, err
	}
	for i, field := range l.input.Fields() {
		if slices.Contains(c.Workflow().Agent(l.name).Billed, field.Name) && grouping.AddsUp(field.Type) {
			l.amounts = append(l.amounts, i)
		}
	}
	l.inputID = idOf(codec.Head(l.input))
	l.meaning = fmt.Sprintf("allowances %s of %s %s", l.Describe(), l.use, l.unit().Kind())
	l.fingerprint = uint32(xxh3.HashString(l.meaning))
	return l, errors.Join(l.readTerms(s), l.compile(s.Script, c), l.readLimits(s), l.findTopUps(s, c), l.makeTypes(s.Type))
}

// unit returns the type of all quantities.
func (l *layout) unit() *udr.Type { return l.use.Field().Type }

func (l *layout) resolveUse(name string) (err error) {
	l.use, err = grouping.Resolve(l.input, "use", name)
	if err == nil && !isNumber(l.unit()) {
		return agent.Mistakef("use", "%s is %s, not an int or a decimal", name, l.unit())
	}
	return err
}

func isNumber(t *udr.Type) bool { return t.Kind() == udr.KindInt || t.Kind() == udr.KindDecimal }

func readTerm(setting, text string) (term, error) {
	if token.IsIdentifier(text) {
		return term{function: text}, nil
	}
	number, err := udecimal.Parse(text)
	if err != nil {
		return term{}, agent.Mistakef(setting, "expected a number such as 1000, or the name of a function of the script, not %q", text)
	}
	return term{number: number}, nil
}

func (l *layout) readTerms(s Settings) (err error) {
	if l.grant, err = readTerm("grant", s.Grant); err != nil {
		return err
	}
	if err := l.checkQuantity(l.grant.number); err != nil {
		return agent.Mistakef("grant", "%v", err)
	}
	if s.CycleDay == "" {
		return nil
	}
	if !l.Window.IsMonth() {
		return agent.Mistakef("cycle_day", "cycle_day needs window: month")
	}
	if l.cycleDay, err = readTerm("cycle_day", s.CycleDay); err != nil || l.cycleDay.function != "" {
		return err
	}
	if _, err := dayOf(l.cycleDay.number); err != nil {
		return agent.Mistakef("cycle_day", "%v", err)
	}
	return nil
}

func (l *layout) readLimits(s Settings) error {
	l.percentages = slices.Compact(slices.Sorted(slices.Values(s.Thresholds)))
	switch {
	case s.Rollover < 0 || s.Rollover > maxRollover:
		return agent.Mistakef("rollover", "rollover is a number of windows from 0 to %d", maxRollover)
	case len(l.percentages) > 0 && l.percentages[0] < 1:
		return agent.Mistakef("thresholds", "a threshold is a percentage above zero, such as 80")
	case s.Remember < minRemember:
		return agent.Mistakef("remember", "remember is at least 1d")
	}
	return nil
}

func (l *layout) compile(file agent.Path, c agent.Config) error {
	if l.grant.function == "" && l.cycleDay.function == "" {
		if file != "" {
			return agent.Mistakef("script", "the script has no effect unless grant or cycle_day names one of its functions")
		}
		return nil
	}
	if file == "" {
		return agent.Mistakef("", "%s is no number, so it must be a function; name its file in script", l.grant.function+l.cycleDay.function)
	}
	text, err := os.ReadFile(string(file))
	if err != nil {
		return agent.Mistakef("script", "cannot read the script: %v", err)
	}
	l.program = script.CompileFunctions(string(file), string(text), grouping.Scope{Config: c, Takes: l.input}, l.grant.function, l.cycleDay.function)
	return errors.Join(l.checkFunction("grant", l.grant.function, "start", "end"), l.checkFunction("cycle_day", l.cycleDay.function, "month"))
}

// checkFunction accepts one that takes the key's fields, and then any number of the times.
func (l *layout) checkFunction(setting, name string, times ...string) error {
	if name == "" {
		return nil
	}
	if err := l.program.WhyNoSummary(name); err != nil {
		return agent.Mistakef(setting, "%v", err)
	}
	params := l.KeyFields()
	for _, name := range times {
		params = append(params, udr.Field{Name: name, Type: udr.TimeType})
	}
	var declared []string
	for _, param := range params {
		declared = append(declared, fmt.Sprint(param.Name, " ", param.Type.Kind()))
	}
	model := fmt.Sprintf("func %s(%s) int", name, strings.Join(declared, ", "))
	f, found := l.program.Summaries()[name]
	if !found {
		return agent.Mistakef(setting, "the script has no %s", model)
	}
	taken := params[:min(max(len(f.Params), len(l.Keys)), len(params))]
	if !isNumber(f.Result) || !slices.EqualFunc(f.Params, taken, func(t *udr.Type, param udr.Field) bool { return t.Kind() == param.Type.Kind() }) {
		return agent.Mistakef(setting, "the script's %s must take the key and return an int or a decimal, as in %s", name, model)
	}
	return nil
}

func (l *layout) findTopUps(s Settings, c agent.Config) error {
	if s.TopUps == "" {
		return nil
	}
	var names []string
	for _, t := range c.Tables() {
		if t.Name() == s.TopUps {
			return l.useTopUps(t, s.TopUpAmount)
		}
		names = append(names, t.Name())
	}
	return agent.Mistakef("topups", "the workflow has no table %q%s", s.TopUps, suggest.Hint(s.TopUps, names))
}

func (l *layout) makeTypes(name string) error {
	quantity := func(name string) udr.Field { return udr.Field{Name: name, Type: l.unit()} }
	start := udr.Field{Name: "window_start", Type: udr.TimeType}
	added := []udr.Field{start, quantity("used_before"), quantity("included"), quantity("excess"), {Name: "adjustment", Type: udr.BoolType}}
	var own []udr.Field
	for _, field := range l.input.Fields() {
		if slices.ContainsFunc(added, func(other udr.Field) bool { return other.Name == field.Name }) {
			return agent.Mistakef("", "an allowance adds the field %s, but %s has one already; rename that", field.Name, l.input)
		}
		own = append(own, udr.Field{Name: field.Name, Type: field.Type, Optional: field.Optional})
	}
	alertName := strings.TrimSuffix(name, "Allowance") + "Threshold"
	var errs [4]error
	l.keyType, errs[0] = udr.RecordType("Key", l.KeyFields()...)
	l.alert, errs[1] = udr.RecordType(alertName, append(l.KeyFields(), start, udr.Field{Name: "threshold", Type: udr.IntType}, quantity("used"))...)
	l.view, errs[2] = udr.RecordType(name, append(l.KeyFields(), start, udr.Field{Name: "window_end", Type: udr.TimeType},
		quantity("grant"), quantity("used"), quantity("included"), quantity("excess"), quantity("remaining"))...)
	l.result, errs[3] = udr.RecordType(name, append(own, added...)...)
	for _, err := range errs {
		if err != nil {
			l.result = nil
			return agent.Mistakef("key", "%v", err)
		}
	}
	return nil
}

// Quantities implements [plan.Releaser].
func (l *layout) Quantities() []string { return []string{l.use.Field().Name, "included", "excess"} }
