package script

import (
	"fmt"
	"go/ast"
	"go/parser"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

type columnBatch struct{ column.Batch }

func (b columnBatch) New(t *udr.Type) *udr.Record { return udr.New(t) }

// compareColumns requires that each row which is not left alone comes to what the closures make of its record. It returns how many there were.
func (r rig) compareColumns(fail func(...any), records ...*udr.Record) (compared int) {
	r.quiet = true
	r.columnRun.resting = 0
	r.config.batch = r.fakeBatch
	must(0, r.Prepare(r.fakeBatch))
	if !r.TakesColumns(r.fakeBatch) {
		return 0
	}
	block, _ := new(column.Pool).Wrap(records)
	out := block.Result(len(r.config.outputs))
	must(r.ConsumeColumns(columnBatch{}, block, &out))
	for row, record := range records {
		if out.Outcomes[row] == column.Alone {
			continue
		}
		var got []string
		for route, routed := range out.Routed {
			if out.Outcomes[row] == column.Routed(agent.Route(route)) {
				name, _, _ := strings.Cut(r.config.outputs[route], ":")
				got = append(got, name+" "+routed.Value(int32(row)).String())
			}
		}
		r.log = nil
		must(0, r.Consume(r.fakeBatch, record))
		if fmt.Sprint(got) != fmt.Sprint(r.log) {
			fail(record, " gives ", r.log, ", but in columns ", got)
		}
		compared++
	}
	return compared
}

func TestEveryKnownExpressionGivesTheSameOnColumns(t *testing.T) {
	compared := 0
	for line := range strings.Lines(strings.TrimSpace(expressions)) {
		given, _, _ := strings.Cut(line, " → ")
		r := mustBuild(t, callType, "func consume(call Asterisk) { route(Leg{trunk: "+textOfAll(t, given)+"}) }")
		compared += r.compareColumns(func(why ...any) { t.Error(given, ": ", fmt.Sprint(why...)) }, newCall("02079460123", 61), newCall("", 0))
	}
	if compared < 80 {
		t.Errorf("only %d rows stayed in columns", compared)
	}
}

var mixedType = must(udr.RecordType("Mixed",
	field("n", udr.IntType), optional("m", udr.IntType), field("d", udr.DecimalType), optional("e", charge),
	field("s", udr.StringType), optional("at", udr.TimeType), optional("leg", legType),
))

// In a form of the grammar, a capital letter in angle brackets stands for any form of that letter.
var grammar = map[byte][]string{
	'I': {"r.n", "r.m", "i", "2", "len(r.s)", "r.leg.seconds", "(<I> + <I>)", "(<I> - r.m)", "(<I> * r.n)", "(<I> / r.n)", "min(<I>, <I>)", "max(<I>, <I>)", "roundUp(<I>, <I>)", "pick(<B>, <I>, <I>)", "limit"},
	'D': {"r.d", "r.e", "d", "decimal(1.25)", "decimal(r.n)", "(<D> + <D>)", "(<D> - <D>)", "(<D> * <D>)", "(<D> / r.d)", "round(<D> / r.e, 2)", "round(r.d / <D>, 18)", "round(<D>, 1)", "(-<D>)", "clampCharge(<D>, 0, r.e)"},
	'S': {"r.s", "s", `"44"`, "r.leg.trunk", "(<S> + r.s)", `trimPrefix(<S>, "4")`, "digits(<S>)", "r.s[1:]", "text(<D>)", "text(r.at)", "names[<S>]"},
	'B': {"has(r.m)", "has(r.leg)", "r.n > 0", "<I> <= r.m", "<I> != i", "<D> < r.d", "<S> == r.s", "<S> >= s", "hasPrefix(<S>, <S>)", "!(<B>)", "(<B> && <B>)", "(<B> || <B>)", `r.at > "2026-01-01T00:00:00Z"`},
	'T': {
		"i = <I>", "d = <D>", "s = <S>", "i += <I>", "i++", "d *= <D>", "i, s = <I>, <S>", "r.n = <I>", "r.e = <D>", "r.m = r.m", "r.leg = Leg{seconds: <I>}",
		"r.leg.seconds = <I>", "i, _ = both(<I>)", "send(<S>, <I>)", "route(r)", "return", `reject("NO", <S>)`, "{ i := <I>; s = text(i) }", "{ var k int; i, k = k, i }",
		"if <B> { <T> }", "if <B> { <T>; <T> } else { <T> }", "switch r.n { case 0, 1: <T>; default: <T>; case 2: <T> }", "switch { case <B>: <T>; break; case <B>: <T> }",
		"if rate, found := rates.longest(<S>); found || <B> { d = rate.rate }", "if name, known := names[<S>]; known { s = name }",
	},
}

func drawForm(t *rapid.T, letter byte, depth int) string {
	forms := grammar[letter]
	if depth == 0 {
		forms = forms[:3]
	}
	form := rapid.SampledFrom(forms).Draw(t, "form")
	for i := 0; i+2 < len(form); i++ {
		if form[i] == '<' && form[i+2] == '>' {
			drawn := drawForm(t, form[i+1], max(depth-1, 0))
			form = form[:i] + drawn + form[i+3:]
			i += len(drawn) - 1
		}
	}
	return form
}

const mixedScript = `
var limit = 60
var names = map[string]string{"44": "UK"}
func pick(first bool, a, b int) int { if first { return a }; return b }
func both(n int) (twice int, odd bool) { twice = 2 * n; if n > 5 { return 5, true }; return }
func send(trunk string, n int) { if n == 1 { routeTo("legs", Leg{trunk: trunk}) } }
func consume(r Mixed) {
	i, d, s := 1, decimal(0.5), "s"
	%s
	route(Mixed{n: i, m: r.m, d: d, e: r.e, s: s, at: r.at})
}`

func drawMixed(t *rapid.T) *udr.Record {
	ints := rapid.Map(rapid.SampledFrom([]int64{0, 1, 2, 3, -1, 61, 1 << 40, math.MaxInt64, math.MinInt64}), udr.IntValue)
	decimals := rapid.Map(rapid.SampledFrom([]string{"0", "1", "0.5", "-0.005", "2.50", "60", "0.0125", "922337203685477.5807", "-99999999999999999999.5"}), money)
	orAbsent := func(v udr.Value) udr.Value { return rapid.SampledFrom([]udr.Value{v, {}}).Draw(t, "optional") }
	text := udr.StringValue(rapid.SampledFrom([]string{"", "44", "4420", "+1 2", "s"}).Draw(t, "s"))
	return sealed(record(mixedType, ints.Draw(t, "n"), orAbsent(ints.Draw(t, "m")), decimals.Draw(t, "d"), orAbsent(decimals.Draw(t, "e")),
		text, orAbsent(udr.TimeValue(start.Add(time.Millisecond))), orAbsent(udr.RecordValue(record(legType, text, udr.IntValue(2))))))
}

func TestAnyScriptGivesTheSameOnColumns(t *testing.T) {
	compared := 0
	rapid.Check(t, func(rt *rapid.T) {
		if rapid.IntRange(0, 3).Draw(rt, "turn") != 0 { // compiling takes far longer than the other properties' checks
			return
		}
		body := drawForm(rt, 'T', 3) + "\n" + drawForm(rt, 'T', 3)
		r, err := build(mixedType, fmt.Sprintf(mixedScript, body))
		if err != nil { // such as a constant that is divided by zero
			return
		}
		compared += r.compareColumns(func(why ...any) { rt.Fatal(body, "\n", fmt.Sprint(why...)) }, rapid.SliceOfN(rapid.Custom(drawMixed), 12, 12).Draw(rt, "records")...)
	})
	if compared < 2000 {
		t.Errorf("only %d rows stayed in columns", compared)
	}
}

func TestDecimalsOnColumnsAreExact(t *testing.T) {
	pair := must(udr.RecordType("Pair", field("a", udr.DecimalType), field("b", udr.DecimalType)))
	decimals := rapid.Map(rapid.StringMatching(`-?[0-9]{1,19}(\.[0-9]{0,18}[05])?`), money)
	for _, expression := range []string{"p.a+p.b", "p.a-p.b", "p.a*p.b", "round(p.a/p.b, 0)", "round(p.a/p.b, 4)", "round(p.a/p.b, 18)"} {
		r := mustBuild(t, pair, "func consume(p Pair) { route(Pair{a: "+expression+"}) }")
		t.Run(expression, rapid.MakeCheck(func(t *rapid.T) {
			r.compareColumns(t.Fatal, sealed(record(pair, decimals.Draw(t, "a"), decimals.Draw(t, "b"))))
		}))
	}
}

func TestAScriptThatRemembersOrLoopsTakesNoColumns(t *testing.T) {
	for text, takes := range map[string]bool{
		"var n = 1\nfunc consume(c Asterisk) { if c.billsec > n { route(c) } }":           true,
		"var n int\nfunc count() { n++ }\nfunc consume(c Asterisk) { count(); route(c) }": false,
		"func consume(c Asterisk) { for range c.billsec { route(c) } }":                   false,
	} {
		if got := mustBuild(t, callType, text).compareColumns(t.Error, newCall("1", 2)) == 1; got != takes {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

// textOfAll returns an expression that joins the texts of some others, which commas part.
func textOfAll(t *testing.T, list string) string {
	call := "f(" + list + ")"
	parsed, err := parser.ParseExpr(call)
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for _, arg := range parsed.(*ast.CallExpr).Args {
		texts = append(texts, "text("+call[arg.Pos()-1:arg.End()-1]+")")
	}
	return strings.Join(texts, ` + " " + `)
}
