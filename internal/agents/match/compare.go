package match

import (
	"strings"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

var nanosecondsPerSecond = udecimal.MustFromInt64(1e9, 0)

// comparison is a field in which a pair must agree.
type comparison struct {
	field
	// isText means that the values have no distance, and must be written alike.
	isText bool
	// allowed is in nanoseconds for a duration or a time.
	allowed udr.Decimal
}

func (l *layout) newComparison(name, allowed string) (c comparison, err error) {
	setting := "compare." + name
	if c.field, err = l.resolve(setting, name); err != nil {
		return c, err
	}
	switch {
	case c.has(udr.KindDuration) || c.has(udr.KindTime):
		length, err := config.ParseDuration(allowed)
		if err != nil || length < 0 {
			return c, agent.Mistakef(setting, "%s is a %s, so the difference allowed is a length of time such as 1s, or 0; not %q", name, c.kind(left), allowed)
		}
		c.allowed = udecimal.MustFromInt64(int64(length), 0)
	case c.has(udr.KindDecimal) || c.has(udr.KindInt) && !c.has(udr.KindString):
		c.allowed, err = udecimal.Parse(allowed)
		if err != nil || c.allowed.IsNeg() {
			return c, agent.Mistakef(setting, "the difference allowed in %s is a number such as 0.01, or 0; not %q", name, allowed)
		}
	case allowed != "0":
		return c, agent.Mistakef(setting, "%s is no int, decimal, duration or time on both sides, so it can only be equal; write 0", name)
	default:
		c.isText = true
	}
	return c, nil
}

// order compares two values of either side, and also reports whether they agree. An absent one is the least.
func (c *comparison) order(a, b udr.Value) (order int, agree bool) {
	switch {
	case a.IsAbsent() && b.IsAbsent():
		return 0, true
	case a.IsAbsent():
		return -1, false
	case b.IsAbsent():
		return 1, false
	case c.isText:
		order = strings.Compare(a.String(), b.String())
		return order, order == 0
	}
	difference := quantityOf(a).Sub(quantityOf(b))
	return difference.Sign(), difference.Abs().Cmp(c.allowed) <= 0
}

func quantityOf(v udr.Value) udr.Decimal {
	if v.Kind() != udr.KindTime {
		return grouping.AsDecimal(v)
	}
	seconds := udecimal.MustFromInt64(v.Time().Unix(), 0)
	return seconds.Mul(nanosecondsPerSecond).Add(udecimal.MustFromInt64(int64(v.Time().Nanosecond()), 0))
}

// disagreement returns 0 if a pair agrees, and otherwise its order by the first field in which it does not.
func (l *layout) disagreement(ours, theirs *udr.Record) int {
	for i := range l.compared {
		c := &l.compared[i]
		if order, agree := c.order(c.field[left].Get(ours), c.field[right].Get(theirs)); !agree {
			return order
		}
	}
	return 0
}

// orderOf compares two records of one side by the compared fields.
func (l *layout) orderOf(of side, a, b *udr.Record) int {
	for i := range l.compared {
		c := &l.compared[i]
		if order, _ := c.order(c.field[of].Get(a), c.field[of].Get(b)); order != 0 {
			return order
		}
	}
	return 0
}
