package script

import (
	"strings"
	"testing"
)

func mistakesIn(t *testing.T, text string) []string {
	t.Helper()
	_, err := build(callType, text)
	if err == nil {
		t.Fatal("no mistake was found")
	}
	return strings.Split(strings.ReplaceAll(err.Error(), "/flows/rate.weir:", ""), "\n")
}

func expectOneMistake(t *testing.T, text, want string) {
	t.Helper()
	got := mistakesIn(t, text)
	if _, message, _ := strings.Cut(got[0], " "); len(got) != 1 || !strings.HasPrefix(message, want) {
		t.Errorf("got %q, want one mistake that starts %q", got, want)
	}
}

const wrongStatements = `
_ = call.uniqeid → Asterisk has no field "uniqeid"; did you mean "uniqueid"?
_ = RatedCall{chrage: 1} → RatedCall has no field "chrage"; did you mean "charge"?
_ = ruond(1, 2) → unknown name "ruond"; did you mean "round"?
_ = Session{}.type → "type" is a keyword; a field of that name is written type_
_, _ = rates.lookup("1") → the table rates has no method "lookup"; use longest
_ = e164(call.dst, "GB") → "GB" is not a country's calling code
r := rates.longest("1") → rates.longest gives two results
_ = rates → rates is a table
f := trim → trim is a function
trim := 1; _ = trim("") → trim cannot be called here
f := 1.5; _ = decimal(1) * f → decimal(1) * f (mismatched types decimal and float); convert with decimal(…)
_ = RatedCall{charge: call.billsec} → cannot use call.billsec (int) as decimal value in a record
_ = decimal(call.billsec) * (1 / 60) → 1 / 60 divides ints
var d decimal = 0.00000000000000000001 → a decimal has at most 19 places
_ = string(call.billsec) → string(…) does not format a number
_ = call.start + call.start → times cannot be added
_ = call.start > "yesterday" → "yesterday" is not a time
_ = between(call.start, call.answer) > 30 → a duration needs a unit
_ = hourOf(call.start, "Mars/Olympus") → unknown time zone
_ = matches(call.dst, "(") → error parsing regexp
_ = matches(call.dst, call.src) → a pattern must be a constant
trim(call.dst) → the result of trim is not used
var s Session; s.serial++ → Session.serial is read-only
var s Session; s.first.seconds = 1 → Session.first is read-only
_ = Session{serial: 1} → Session.serial is read-only
rate, _ := rates.longest("1"); alias := rate; alias.zones[0] = 1 → alias.zones belongs to a row of a table
split("", "")[0] = "" → split("", "") is not a variable
unset(call.dst) → only an optional field can be unset
route(call); route(Leg{}) → the route "out" carries Asterisk, so it cannot carry Leg too
routeTo(call.dst, call) → the name of a route must be a constant
route(1) → only a record can be routed
_ = metric[int]("nothing") → no metric "nothing"
_ = metric("script.n") → say which type the metric has
publish("n", 1); _ = metric[string]("script.n") → the metric "script.n" is of type int, not string
i, l := 0, []int{1}; i, l[i] = 1, 2 → i is both set and used
for {} → a loop must have a bound
for i := 0; i < 3; i++ {} → a loop must have a bound
for range call.dst {} → cannot range over call.dst
consume(call) → this call leads back to consume
again: goto again → scripts have no goto
go route(call) → scripts have no go
select {} → scripts have no go
defer route(call) → scripts have no defer
p := &call; p.dst = "" → scripts have no pointers
f := func() {} → scripts have no closures
var f func() → scripts have no function values
_ = decimal(^max(1, 2)) → a decimal constant is made of
const (a = int(decimal(2)) * iota; b); _ = a + b → iota cannot stand beside a decimal
const n duration = 5; _ = decimal(^n) → a decimal constant is made of
var n int32 → scripts have no int32
var m map[decimal]int → a map's key is a string or an int
`

func TestWrongStatementGetsOneClearMistake(t *testing.T) {
	arrows(t, wrongStatements, func(t *testing.T, given, want string) {
		expectOneMistake(t, "func consume(call Asterisk) { "+given+" }", want)
	})
}

const wrongDeclarations = `
package main → a script has no package clause
import "os" → scripts have no imports
type T struct{} → scripts define no types
func endbatch() {} → endbatch is not a hook, and nothing calls it; did you mean "endBatch"?
func timeout() {} → the script agent has no timeout
func init() {} → init is not a hook
func cancelled() {} → this hook must be declared as func cancelled(reason string)
func initialize() { f() }; func f() { route(Leg{}) } → route needs a batch
var id = txnID() → txnID needs a batch
func endBatch() { hintEndBatch() } → hintEndBatch needs the record being consumed
func add(m map[int]int) { m[1]++ } → m is a copy
var n int; func f() int { n++; return n }; func endBatch() { debug(f()) } → this has effects
`

func TestWrongDeclarationGetsOneClearMistake(t *testing.T) {
	arrows(t, wrongDeclarations, func(t *testing.T, given, want string) {
		expectOneMistake(t, given+"\nfunc consume(Asterisk) {}", want)
	})
}

func TestConsumeMustTakeTheInput(t *testing.T) {
	expectOneMistake(t, "", "the script needs func consume(r Asterisk)")
	expectOneMistake(t, "func consume(Leg) {}", "this hook must be declared as func consume(r Asterisk)")
	expectOneMistake(t, "func consum(Asterisk) {}", `consum is not a hook, and nothing calls it; did you mean "consume"?`)
}

func TestAllMistakesAreReportedAtOnceInOrder(t *testing.T) {
	expect(t, mistakesIn(t, "func consume(c Asterisk) { _ = \"é\" + c.dts\n\tif nope { route(Session{serial: 1}) }\n\tdefer route(c)\n}"),
		`1:40: Asterisk has no field "dts"; did you mean "dst"?`,
		`2:5: unknown name "nope"`,
		`2:26: Session.serial is read-only`,
		`3:2: scripts have no defer`,
		`3:14: the route "out" carries Session, so it cannot carry Asterisk too; use routeTo with another name`)
}

func TestRoutesAreDeclaredDespiteMistakes(t *testing.T) {
	for _, body := range []string{`route(RatedCall{idd: c.nope})`, "route(RatedCall{})\n x := "} {
		r, err := build(callType, "func consume(c Asterisk) { "+body+" }")
		if err == nil {
			t.Errorf("no mistake in %s", body)
		}
		expect(t, r.config.outputs, "out: RatedCall")
	}
}

func TestFieldsAreNamedByDistinctIdentifiers(t *testing.T) {
	r := mustBuild(t, recordOf("a b", "a_b", "a-b", "2g", "range"), `func consume(r Row) { debug(r.a_b_, r.a_b, r.a_b__, r._2g, r.range_) }`)
	expect(t, r.run(numbered(r.config.input)), "0 1 2 3 4")
}
