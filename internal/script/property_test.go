package script

import (
	"flag"
	"fmt"
	"math"
	"math/big"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/pkg/udr"
)

func TestMain(m *testing.M) {
	// The command line can still choose other values.
	must(0, flag.Set("rapid.seed", "1"))
	must(0, flag.Set("rapid.nofailfile", "true"))
	must(0, flag.Set("rapid.checks", "2000"))
	os.Exit(m.Run())
}

// calculator returns a function that computes an expression of a and b, or "fault".
func calculator(t *testing.T, operands *udr.Type, expression string) func(a, b udr.Value) string {
	pair := must(udr.RecordType("Pair", field("a", operands), field("b", operands)))
	r := mustBuild(t, pair, "func consume(p Pair) { a, b := p.a, p.b; result := "+expression+"; debug(result) }")
	return func(a, b udr.Value) string {
		if result := r.run(sealed(record(pair, a, b)))[0]; !strings.HasPrefix(result, FaultCode) {
			return result
		}
		return "fault"
	}
}

func TestIntArithmeticIsExactOrFaults(t *testing.T) {
	ints := rapid.OneOf(rapid.Int64(), rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64, -1, 0, 1}))
	type operation = func(z, a, b *big.Int) *big.Int
	dividing := func(least int64, divide operation) operation {
		return func(z, a, b *big.Int) *big.Int {
			if b.Sign() == 0 || b.Int64() < least {
				return nil
			}
			return divide(z, a, b)
		}
	}
	for expression, exact := range map[string]operation{
		"a+b": (*big.Int).Add, "a-b": (*big.Int).Sub, "a*b": (*big.Int).Mul,
		"a/b": dividing(math.MinInt64, (*big.Int).Quo), "a%b": dividing(math.MinInt64, (*big.Int).Rem),
		"roundDown(a, b)": dividing(1, func(z, a, b *big.Int) *big.Int { return z.Sub(a, z.Mod(a, b)) }),
		"roundUp(a, b)":   dividing(1, func(z, a, b *big.Int) *big.Int { return z.Add(a, z.Mod(z.Neg(a), b)) }),
		"int(decimal(a))": func(_, a, _ *big.Int) *big.Int { return a },
	} {
		calculate := calculator(t, udr.IntType, expression)
		t.Run(expression, rapid.MakeCheck(func(t *rapid.T) {
			a := ints.Draw(t, "a")
			b := ints.Draw(t, "b")
			want := "fault"
			if n := exact(new(big.Int), big.NewInt(a), big.NewInt(b)); n != nil && n.IsInt64() {
				want = n.String()
			}
			if got := calculate(udr.IntValue(a), udr.IntValue(b)); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}))
	}
}

func ratio(s string) *big.Rat {
	r, _ := new(big.Rat).SetString(s)
	return r
}

// cut drops the digits after the last place that a decimal has.
func cut(r *big.Rat) *big.Rat {
	unit := ratio("1e19").Num()
	units := new(big.Int).Mul(r.Num(), unit)
	return new(big.Rat).SetFrac(units.Quo(units, r.Denom()), unit)
}

func TestDecimalArithmeticIsExactToItsLastPlaceOrFaults(t *testing.T) {
	decimals := rapid.StringMatching(`-?[0-9]{1,19}(\.[0-9]{1,19})?`)
	for expression, exact := range map[string]func(z, a, b *big.Rat) *big.Rat{
		"a+b": (*big.Rat).Add, "a-b": (*big.Rat).Sub, "a*b": (*big.Rat).Mul, "a/b": (*big.Rat).Quo,
		"round(a/b, 4)": func(z, a, b *big.Rat) *big.Rat { return ratio(z.Quo(a, b).FloatString(4)) },
	} {
		calculate := calculator(t, udr.DecimalType, expression)
		t.Run(expression, rapid.MakeCheck(func(t *rapid.T) {
			a, b := decimals.Draw(t, "a"), decimals.Filter(func(s string) bool { return ratio(s).Sign() != 0 }).Draw(t, "b")
			want, got := cut(exact(new(big.Rat), ratio(a), ratio(b))), calculate(money(a), money(b))
			mayOverflow := new(big.Rat).Abs(want).Cmp(ratio("1e19")) >= 0
			if got == "fault" && !mayOverflow || got != "fault" && ratio(got).Cmp(want) != 0 {
				t.Fatalf("got %s, want %s", got, want.FloatString(udr.MaxScale))
			}
		}))
	}
}

func FuzzCompileAndRun(f *testing.F) {
	f.Add(ratingScript)
	for format, table := range map[string]string{
		"func consume(call Asterisk) { debug(%s) }": expressions,
		"func consume(call Asterisk) { %s }":        statements + wrongStatements,
		"%s\nfunc consume(Asterisk) {}":             wrongDeclarations,
		"%s":                                        conditions,
	} {
		for line := range strings.Lines(table) {
			given, _, _ := strings.Cut(line, " → ")
			f.Add(fmt.Sprintf(format, given))
		}
	}
	f.Fuzz(func(t *testing.T, text string) { checkRepeatable(t, text) })
}

// checkRepeatable requires of any text that it is refused, or that it gives the
// same result on a retry and leaves its input alone.
func checkRepeatable(t *testing.T, text string) {
	input := newCall("020", 61)
	expect(t, []string{outcome(text, input)}, outcome(text, input))
	r, err := build(callType, text)
	if err != nil {
		return
	}
	retry := mustBuild(t, callType, text)
	expect(t, r.run(input, input), retry.run(input, input)...)
	retry.compareColumns(t.Error, input, newCall("", 0))
	expect(t, []string{input.String()}, newCall("020", 61).String())
}
