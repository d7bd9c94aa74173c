package aggregate

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/pkg/udr"
)

// function is how a column is computed. Each gives the same in whatever order, and in
// whatever groups, its records come.
type function string

const (
	count    function = "count"
	sum      function = "sum"
	least    function = "min"
	greatest function = "max"
	first    function = "first"
	last     function = "last"
	distinct function = "distinct"
	increase function = "increase"
	integral function = "integral"
	scripted function = "script"
)

var (
	functions  = []string{string(count), string(sum), string(least), string(greatest), string(first), string(last), string(distinct), string(increase), string(integral)}
	setType, _ = udr.MapType(udr.StringType, udr.BoolType) // the key is a string
)

// isAmount reports whether an adjustment holds the column's difference, and not its new value.
func (c *column) isAmount() bool {
	return c.isAdditive() || c.isCarried() || c.function == distinct || c.function == scripted && holdsAmounts(c.result.Type)
}

// isAdditive reports whether each record adds to the column by itself.
func (c *column) isAdditive() bool { return c.function == count || c.function == sum }

// isCarried reports whether a series computes the column. Its tally only sums what that gives it.
func (c *column) isCarried() bool { return c.function == increase || c.function == integral }

func (c *column) tallyType() *udr.Type {
	switch c.function {
	case sum, increase, integral: // so that no order of the records overflows an int on the way
		return udr.DecimalType
	case distinct:
		return setType
	}
	return c.result.Type
}

// add takes the value of one record into a tally.
func (c *column) add(tally *udr.Record, v, at udr.Value) error {
	if c.function != distinct {
		return c.merge(tally, v, at)
	}
	if set := c.set(tally); set.Get(udr.StringValue(v.String())).IsAbsent() {
		set.Set(udr.StringValue(strings.Clone(v.String())), udr.BoolValue(true))
	}
	return nil
}

func (c *column) set(tally *udr.Record) *udr.Map {
	if tally.At(c.value).IsAbsent() {
		tally.Put(c.value, udr.MapValue(new(udr.Map)))
	}
	return tally.At(c.value).Map()
}

// merge takes the column of another tally into this one.
func (c *column) merge(tally *udr.Record, v, at udr.Value) (err error) {
	old := tally.At(c.value)
	switch c.function {
	case count:
		v = udr.IntValue(old.Int() + v.Int())
	case sum, increase, integral:
		if v, err = udr.DecimalValue(old.Decimal().Add(grouping.AsDecimal(v))); err != nil {
			return fmt.Errorf("%s: %w", c.result.Name, err)
		}
	case distinct:
		set := c.set(tally)
		for key, present := range v.Map().All() {
			set.Set(key, present)
		}
		return nil
	default:
		if !old.IsAbsent() && !c.prefers(tally, v, at) {
			return nil
		}
		v = v.Clone()
		if c.function == first || c.function == last {
			tally.Put(c.at, at)
		}
	}
	tally.Put(c.value, v)
	return nil
}

// prefers reports whether v takes the place of the tally's value. Of two with the same time,
// the lesser is the first.
func (c *column) prefers(tally *udr.Record, v, at udr.Value) bool {
	order := compare(v, tally.At(c.value))
	if c.function == first || c.function == last {
		order = cmp.Or(compare(at, tally.At(c.at)), order)
	}
	if c.function == first || c.function == least {
		return order < 0
	}
	return order > 0
}

// total returns the column's value in a tally.
func (c *column) total(tally *udr.Record) (udr.Value, error) {
	switch v := tally.At(c.value); {
	case c.function == distinct:
		return udr.IntValue(int64(v.Map().Len()) + tally.At(c.pagedSize).Int()), nil
	case v.IsAbsent() && !c.result.Optional:
		return c.result.Type.Zero(), nil
	case (c.function == sum || c.isCarried()) && !v.IsAbsent():
		return grouping.FromDecimal(v.Decimal(), c.result.Type)
	default:
		return v, nil
	}
}

func compare(a, b udr.Value) int {
	switch a.Kind() {
	case udr.KindInt, udr.KindDecimal, udr.KindDuration:
		return grouping.AsDecimal(a).Cmp(grouping.AsDecimal(b))
	case udr.KindFloat:
		return cmp.Compare(a.Float(), b.Float())
	case udr.KindTime:
		return a.Time().Compare(b.Time())
	case udr.KindIP:
		return a.IP().Compare(b.IP())
	}
	return strings.Compare(a.String(), b.String())
}
