package aggregate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/script"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// A derived column is a function of the script over other fields of the result, such as a tiered price of a total.

func (c *column) isDerived() bool { return c.function == scripted && c.argument != "" }

// derivingFunctions names the script's functions to which the fields give arguments.
func derivingFunctions(fields config.Map[string]) (names []string) {
	for _, field := range fields {
		if parts := call().FindStringSubmatch(field.Value); parts != nil && parts[2] != "" && !slices.Contains(functions, parts[1]) {
			names = append(names, parts[1])
		}
	}
	return names
}

// bindInputs finds a derived column's arguments among the fields of the result that come before it.
func (l *layout) bindInputs(c *column, f script.Signature, arguments string) error {
	before := l.leadingFields()
	for _, earlier := range l.columns {
		before = append(before, earlier.result)
	}
	var all, given, params []string
	for _, field := range before {
		all = append(all, field.Name)
	}
	if f.TakesList() {
		return fmt.Errorf("%s is a function of the script, which is given the whole records; write it with no field", c.summary)
	}
	for name := range strings.SplitSeq(arguments, ",") {
		name = strings.TrimSpace(name)
		i := slices.Index(all, name)
		if i < 0 {
			return fmt.Errorf("the result has no field %q before this one%s", name, suggest.Hint(name, all))
		}
		c.inputs = append(c.inputs, i)
		given = append(given, name)
		params = append(params, fmt.Sprint(name, " ", before[i].Type.Kind()))
	}
	c.argument = strings.Join(given, ", ")
	fits := slices.EqualFunc(f.Params, c.inputs, func(t *udr.Type, i int) bool { return t.Kind() == before[i].Type.Kind() })
	if !fits || f.Result.Kind() >= udr.KindRecord {
		return fmt.Errorf("the script's %s must take these fields and return a single value, as in func %[1]s(%s) decimal", c.summary, strings.Join(params, ", "))
	}
	return nil
}

// derive computes a column from the fields of a result, which field gives by their positions.
func (a *aggregator) derive(b agent.Batch, c *column, field func(int) udr.Value) (udr.Value, error) {
	var arguments []udr.Value
	for _, i := range c.inputs {
		arguments = append(arguments, field(i))
	}
	seen := &grouping.Probe{Batch: b}
	return a.summaries.Evaluate(seen, c.summary, arguments...), seen.Fault
}

// derivePresent gives an amount of zero once all records are reversed, since a fresh run would charge no fee either.
func (a *aggregator) derivePresent(b agent.Batch, c *column, tally, result *udr.Record) (udr.Value, error) {
	standing := tally.At(standingField)
	if c.isAmount() && !standing.IsAbsent() && standing.Int() <= 0 && a.takesOnlyZeros(c, result.At) {
		return c.result.Type.Zero(), nil
	}
	return a.derive(b, c, result.At)
}

// deriveDelivered computes a column from the totals that have been delivered, by the tables as they are now.
func (a *aggregator) deriveDelivered(b agent.Batch, c *column, tally, result *udr.Record) (udr.Value, error) {
	delivered := func(i int) udr.Value {
		if own := i - a.columnField(0); own >= 0 {
			return tally.At(a.columns[own].sent)
		}
		return result.At(i)
	}
	if sent := tally.At(c.sent); c.isZero(sent) && a.takesOnlyZeros(c, delivered) { // its fee has been taken back
		return sent, nil
	}
	return a.derive(b, c, delivered)
}

// takesOnlyZeros reports whether each amount among a derived column's arguments is zero.
func (l *layout) takesOnlyZeros(c *column, field func(int) udr.Value) bool {
	return !slices.ContainsFunc(c.inputs, func(i int) bool {
		own := i - l.columnField(0)
		return own >= 0 && l.columns[own].isAmount() && !l.columns[own].isZero(field(i))
	})
}

func (c *column) isZero(v udr.Value) bool { return v.IsAbsent() || v.Equal(c.result.Type.Zero()) }
