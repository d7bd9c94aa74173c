package script

import (
	"fmt"
	"go/ast"
	"math"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

func numberBuiltins() []builtin {
	return []builtin{
		rounding("round", udr.Decimal.RoundHAZ),
		rounding("roundHalfEven", udr.Decimal.RoundBank),
		rounding("roundHalfDown", udr.Decimal.RoundHTZ),
		rounding("roundAway", udr.Decimal.RoundAwayFromZero),
		rounding("trunc", udr.Decimal.Trunc),
		rounding("ceil", ceil),
		rounding("floor", func(d udr.Decimal, places uint8) udr.Decimal { return ceil(d.Neg(), places).Neg() }),
		fallible2("roundUp(n, step int) int", roundUp),
		fallible2("roundDown(n, step int) int", roundDown),
		{signature: "abs[T int | float | decimal | duration](x T) T", compile: (*compiler).abs},
		fallible1("parseInt(s string) int", parseInt),
		fallible1("parseDecimal(s string) decimal", parseDecimal),
		fallible1("parseFloat(s string) float", parseFloat),
		pure1("isInt(s string) bool", succeeds(parseInt)),
		pure1("isDecimal(s string) bool", succeeds(parseDecimal)),
		fallible2("formatDecimal(d decimal, places int) string", formatDecimal),
	}
}

func succeeds[T any](parse func(string) (T, error)) func(string) bool {
	return func(s string) bool {
		_, err := parse(s)
		return err == nil
	}
}

func rounding(name string, round func(udr.Decimal, uint8) udr.Decimal) builtin {
	return builtin{signature: name + "(d decimal, places int) decimal", compile: func(c *compiler, call *ast.CallExpr) operand {
		at := c.site(call)
		d := c.expr(call.Args[0]).asValue()
		places := c.expr(call.Args[1]).asInt()
		return operand{value: func(m *Machine) udr.Value {
			exact, n := d(m).Decimal(), places(m)
			at.check(checkPlaces(n))
			return at.decimal(round(exact, uint8(n)))
		}}
	}}
}

func checkPlaces(places int64) error {
	if places < 0 || places > udr.MaxScale {
		return fmt.Errorf("a decimal has 0 to %d places, not %d", udr.MaxScale, places)
	}
	return nil
}

func ceil(d udr.Decimal, places uint8) udr.Decimal {
	if d.IsNeg() {
		return d.Trunc(places)
	}
	return d.RoundAwayFromZero(places)
}

// roundUp returns the least multiple of step that is not below n.
func roundUp(n, step int64) (int64, error) {
	if step <= 0 {
		return 0, fmt.Errorf("the step must be above 0, but is %d", step)
	}
	rest := n % step
	switch {
	case rest <= 0:
		return n - rest, nil
	case n-rest > math.MaxInt64-step:
		return 0, errIntOverflow
	}
	return n - rest + step, nil
}

// roundDown returns the greatest multiple of step that is not above n.
func roundDown(n, step int64) (int64, error) {
	if step <= 0 {
		return 0, fmt.Errorf("the step must be above 0, but is %d", step)
	}
	rest := n % step
	switch {
	case rest >= 0:
		return n - rest, nil
	case n-rest < math.MinInt64+step:
		return 0, errIntOverflow
	}
	return n - rest - step, nil
}

func (c *compiler) abs(call *ast.CallExpr) operand {
	slot := c.newSlots(1)
	x := c.expr(call.Args[0]).asValue()
	zero := c.typeOf(call).Zero()
	negated := c.negation(call, slotOperand(slot)).asValue()
	return operand{value: func(m *Machine) udr.Value {
		m.vars[slot] = x(m)
		if scalar.Compare(m.vars[slot], zero) < 0 {
			return negated(m)
		}
		return m.vars[slot]
	}}
}

func parseInt(s string) (int64, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.80q is not an int", s)
	}
	return n, nil
}

func parseDecimal(s string) (udr.Decimal, error) {
	if err := scalar.CheckDigitsKept(s); err != nil && strings.Contains(s, "E+") {
		return udr.Decimal{}, err
	}
	v, err := scalar.ParseLiteral(udr.DecimalType, s)
	if err != nil {
		return udr.Decimal{}, fmt.Errorf("%.80q is not a decimal of at most %d places", s, udr.MaxScale)
	}
	return v.Decimal(), nil
}

func parseFloat(s string) (float64, error) {
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, fmt.Errorf("%.80q is not a float", s)
	}
	return f, nil
}

func formatDecimal(d udr.Decimal, places int64) (string, error) {
	if err := checkPlaces(places); err != nil {
		return "", err
	}
	if !d.Trunc(uint8(places)).Equal(d) {
		return "", fmt.Errorf("%s has more than %d decimal places; round it first", d, places)
	}
	return d.StringFixed(uint8(places)), nil
}
