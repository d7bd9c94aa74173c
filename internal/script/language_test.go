package script

import (
	"strings"
	"testing"
)

// Each line is an expression and, after an arrow, its value.
const expressions = `
7/2 + call.billsec%7 - -1 → 9
call.billsec<<2 | 1 ^ 8&^1 → 253
^call.billsec >> 1 → -31
decimal(1.175) → 1.175
decimal(0.1) + 0.2 == 0.3 → true
decimal(12345678901234567.8901234567890123456) → 12345678901234567.8901234567890123456
decimal(call.billsec) * (1.175 - 0.175/7*7) → 61
decimal(1) / 3 → 0.3333333333333333333
max(decimal(0.30000000000000001), 0.3) → 0.30000000000000001
int(decimal(9007199254740993)) → 9007199254740993
int(decimal(-call.billsec) / 2) → -30
decimal(float(call.billsec) / 4) → 15.25
float(decimal(call.billsec)) + 0.5 → 61.5
round(1.175, 2), round(-1.175, 2), roundHalfEven(1.185, 2), roundHalfDown(1.175, 2) → 1.18 -1.18 1.18 1.17
roundAway(1.171, 2), trunc(-1.179, 2), ceil(-1.179, 2), floor(-1.171, 2), ceil(1.171, 2) → 1.18 -1.17 -1.17 -1.18 1.18
roundUp(31, 6), roundUp(30, 6), roundUp(-7, 6), roundDown(35, 6), roundDown(-1, 6) → 36 30 -6 30 -6
abs(-call.billsec), abs(decimal(-1.5)), abs(-minute), abs(2.5) → 61 1.5 1m0s 2.5
min(call.billsec, 70, 65), max("a", call.src), min(call.start, call.answer) → 61 a 0001-01-01T00:00:00Z
parseInt("-12"), parseDecimal("0.0120"), parseFloat("1e3"), isInt("1x"), isDecimal("1.5") → -12 0.012 1000 false true
formatDecimal(1.5, 3) → 1.500
has(call.answer), has(call.uniqueid), call.answer == "0001-01-01T00:00:00Z" → false true true
call.dst[1:3], call.dst[0] == '0', string(call.dst[1]), len(call.dst) → 20 true 2 11
e164("+4420", "44"), e164("004420", "44"), e164("020", "44"), e164("4420", "44") → 4420 4420 4420 4420
e164("0315550123", "39"), e164("+1-876-555-0100", "+44"), e164("011442079460555", text(1)) → 390315550123 18765550100 442079460555
hasPrefix("abc", "ab"), hasSuffix("abc", "b"), contains("abc", "b"), index("abc", "c") → true false true 2
trimPrefix("aab", "a"), trimSuffix("abb", "b"), trim(" a "), trimLeft("007", "0"), trimRight("1ff", "f") → ab ab a 7 1
upper("a"), lower("B"), digits("+44 (20)"), replace("a-b", "-", "+"), text(5) + "s" → A b 4420 a+b 5s
join(split("a,b", ","), ";"), padLeft("7", 3, "0"), padRight("é", 2, "."), padLeft("77", 1, "0") → a;b 007 é. 77
matches(call.dst, "^0\\d+$"), capture("SIP/a-1", "/(\\w)-"), replaceMatches("a1b2", "(\\d)", "<$1>") → true ["/a-", "a"] a<1>b<2>
hex(bytes("AB") + parseHex("ff")), base64("AB"), string(parseBase64("QUI=")[1:]) → 4142ff QUI= B
hmac("Jefe", "what do ya want for nothing?") → 5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843
call.start < "2026-03-26T00:30:00+01:00", time("2026-01-01T01:00:00+01:00") == "2026-01-01T00:00:00Z" → false true
parseTime("2026-03-29 01:30", "2006-01-02 15:04", "Europe/London") → 2026-03-29T01:30:00Z
parseTime("2026-10-25 01:30", "2006-01-02 15:04", "Europe/London") → 2026-10-25T00:30:00Z
parseTime("2026-10-25 01:30 GMT", "2006-01-02 15:04 MST", "Europe/London"), parseTime("1774600000.5", "unix", "UTC") → 2026-10-25T01:30:00Z 2026-03-27T08:26:40.5Z
parseTime("2026-07-01 12:00 GMT", "2006-01-02 15:04 GMT", "Europe/London"), formatTime("2026-07-01T12:00:00Z", "15:04Z", "Europe/London") → 2026-07-01T12:00:00Z 12:00Z
parseDuration("00:05:36"), parseDecimal("1.2E7"), parseDecimal("0.00012000000000000002"), isDecimal("4.47701E+11") → 5m36s 12000000 0.00012 false
parseTime("2026-07-01 12:00 +0200", "2006-01-02 15:04 -0700", "Europe/London") → 2026-07-01T10:00:00Z
formatTime(call.start, "02/01 15h", "Asia/" + upper("t") + "okyo"), date(2026, 7, 1, 0, 0, 0, "Europe/London") → 26/03 09h 2026-06-30T23:00:00Z
yearOf(call.start, "UTC"), monthOf(call.start, "UTC"), dayOf(call.start, "America/Lima"), weekdayOf(call.start, "UTC") → 2026 3 25 4
hourOf(call.start, "Asia/Kolkata"), minuteOf(call.start, "Asia/Kolkata"), secondOf(fromUnix(61), "UTC") → 5 30 1
startOfDay("2026-03-30T12:00:00Z", "Europe/London"), startOfMonth(call.start, "Asia/Tokyo") → 2026-03-29T23:00:00Z 2026-02-28T15:00:00Z
addDays(call.start, 4, "Europe/London"), addMonths("2026-01-31T00:00:00Z", 1, "UTC") → 2026-03-29T23:00:00Z 2026-02-28T00:00:00Z
truncateTime(addTime(call.start, duration(call.billsec)*second), minute), unix(fromUnix(5)) → 2026-03-26T00:01:00Z 5
seconds(between(call.start, "2026-03-26T00:01:01.9Z")), parseDuration("90m") > hour, string(call.start) → 61 true 2026-03-26T00:00:00Z
inNetwork("10.1.2.3", "10.0.0.0/8"), mask("10.1.2.3", 16), ip("10.0.0.9") < "10.0.0.10" → true 10.1.0.0 true
isIP("10.1"), isIPv4("::1"), isPrivate("192.168.0.1") → false false true
includes([]decimal{1.5}, 1.50), sorted([]int{3, 1}), keys(map[string]int{"b": 1, "a": 2}) → true [1, 3] ["a", "b"]
make([]int, 2), len(make(map[int]bool)), append([]int{1}, []int{2}...), map[int]decimal{}[1] → [0, 0] 0 [1, 2] 0
Session{}.last.seconds, Session{type_: "x", Rate_Min: 0.5}, Leg{} == Leg{seconds: 1} → 0 Session{serial: 0, type: "x", Rate/Min: 0.5} false
has(Session{ended: call.answer}.ended), has(Session{ended: call.start}.ended) → false true
txnID(), sourceName(), sourceLine() → 1 Master.csv 7
`

// arrows runs check on each line of a table.
func arrows(t *testing.T, table string, check func(t *testing.T, given, want string)) {
	t.Helper()
	for line := range strings.SplitSeq(strings.TrimSpace(table), "\n") {
		given, want, _ := strings.Cut(line, " → ")
		t.Run(given, func(t *testing.T) { check(t, given, want) })
	}
}

func TestExpressionsHaveTheRightValues(t *testing.T) {
	arrows(t, expressions, func(t *testing.T, given, want string) { expect(t, runBody(t, "debug("+given+")"), want) })
}

const statements = `
unused := 1; const vat decimal = 0.175; const half = 0.5; debug(vat * half) → 0.0875
const (a = iota; b); var d decimal = b; d++; d *= 1.1; debug(d) → 2.2
a, b := 1, 2; a, b = b, a; a -= 5; b--; debug(a, b) → -3 0
n := 0; for i := range 10 { if i == 2 { continue } else if i == 5 { break }; n += i }; debug(n) → 8
s := ""; for k, v := range map[int]string{10: "b", 9: "a"} { s += text(k) + v }; debug(s) → 9a10b
n := 0; for _, v := range []int{1, 2} { switch v { case 1: break; default: n += 10 }; n++ }; debug(n) → 12
switch x := call.billsec; { default: debug("no"); case x < 9, x > 60: debug("yes") } → yes
for range 2 { var n int; n++; if n > 1 { return } }; debug("fresh") → fresh
var m map[string][]int; m["a"] = append(m["a"], 1); m["a"][0]++; v, ok := m["b"]; debug(m, v, ok) → {"a": [2]} [] false
m := map[string]decimal{"b": 1}; m["a"] += 0.1; delete(m, "b"); n := m; clear(m); debug(n, m, has(n["a"])) → {"a": 0.1} {} true
a := []int{1}; b := a; b[0] = 2; c := append(a, 3); a = append(a, 4); debug(a, b, c) → [1, 4] [2] [1, 3]
var s Session; s.last.seconds = 5; s.tags["a"]++; s.type_ = "x"; unset(s.type_); debug(s) → Session{serial: 0, last: Leg{trunk: "", seconds: 5}, tags: {"a": 1}}
addError(call, "ODD", "why"); before := errorCodes(call); clearErrors(call); debug(before, hasError(call, "ODD")) → ["ODD"] false
var p plansRow; p, _ = plans.lookup("acme", call.start); _, ok := plans.lookup("acme", call.answer); debug(p.account, ok) → acme false
rate, _ := rates.longest("44"); z := rate.zones; z[0] = 9; again, _ := rates.longest("44"); debug(z, again.zones) → [9] [1]
publish("n", call.billsec); debug(metric[int]("script.n")) → 61
round := 2; debug(round) → 2
debug(1/(call.billsec-61), "on") → (division by zero) on
reject("BAD", "why"); debug("not reached") → BAD why
cancelBatch("why"); debug("not reached") → cancel why
hintEndBatch() → hint
hintEndBatch(); reject("BAD", "why") → BAD why
`

func TestStatementsHaveTheRightEffects(t *testing.T) {
	arrows(t, statements, func(t *testing.T, given, want string) { expect(t, runBody(t, given), want) })
}

func TestFunctionsTakeAndReturnSeveralValues(t *testing.T) {
	r := mustBuild(t, callType, `
		var minutes, rest = split(limit)
		var limit = sub(200, sub(80, 5))
		func sub(a, b int) int { return a - b }
		func divide(a, b int) (q, r int) { q = a / b; r = a % b; return }
		func split(n int) (int, int) { return divide(n, 60) }
		func longer(leg Leg) Leg { leg.seconds++; return leg }
		func consume(call Asterisk) { leg := Leg{}; debug(minutes, rest, longer(leg).seconds, leg.seconds) }`)
	expect(t, r.run(newCall("1", 1)), "2 5 1 0")
}

func TestByteOrderMarkAndCRLFChangeNothing(t *testing.T) {
	r := mustBuild(t, callType, "\ufeff// rates\r\nfunc consume(c Asterisk) {\r\n\t_ = 1 / c.billsec\r\n}\r\n")
	expect(t, r.run(newCall("1", 0)), "SCRIPT_FAULT rate.weir:3: division by zero")
}

const faults = `
_ = 1 % (call.billsec - 61) → division by zero
_ = decimal(1) / decimal(call.billsec-61) → division by zero
_ = 1 / float(call.billsec-61) → division by zero
_ = call.billsec << 60 → int overflow
_ = duration(call.billsec) * hour * hour → int overflow
d := decimal(1e30); d *= d → decimal overflow
f := 1e308; f *= 10 → float overflow
d := decimal(1e30); _ = int(d) → int overflow
_ = []int{1}[call.billsec] → index 61 is out of range: the length is 1
_ = call.dst[2:call.billsec] → [2:61] is out of range: the length is 11
_ = parseInt(call.accountcode) → "acme" is not an int
_ = time(call.src) → "201" is not a time such as 2026-03-26T00:00:00Z
_ = hourOf(call.start, call.src[:0]) → the time zone is empty; name one, such as "Europe/London" or "UTC"
_ = date(2026, 2, 30, 0, 0, 0, "UTC") → 2026-02-30 00:00:00 is not a date and time
_ = fromUnix(1 << 50) → a time must lie in the years 1 to 9999
_ = between(call.answer, call.start) → 0001-01-01T00:00:00Z and 2026-03-26T00:00:00Z are too far apart for a duration; is one of them absent?
_ = roundUp(5, call.billsec-61) → the step must be above 0, but is 0
_ = round(1, call.billsec) → a decimal has 0 to 19 places, not 61
route(RatedCall{charge: 0.00125}) → charge: 0.00125 has more than 4 decimal places; round it first
r := RatedCall{charge: 0.0001}; r.charge /= 2 → charge: 0.00005 has more than 4 decimal places; round it first
var s Session; s.fees = append(s.fees, 0.00001) → fees: item 0: 0.00001 has more than 4 decimal places; round it first
_ = e164("020", call.src) → "201" is not a country's calling code, such as "44" or "1"
rate, _ := rates.longest("1"); _ = rate.rate → the lookup found no row; test its second result before using the first
rate, _ := rates.longest("1"); _ = []Rate{rate} → the lookup found no row; test its second result before using the first
rate, _ := rates.longest("1"); route(rate) → the lookup found no row; test its second result before using the first
for range 1 << 62 {} → the call took more than 10000000 steps
s := "x"; for range 99 { s += s } → a string may not be longer than 1048576 bytes
s := padLeft("", 9999, "x"); s = replace(s, "x", s) → a string may not be longer than 1048576 bytes
l := []int{1}; for range 99 { l = append(l, l...) } → a list or map may not have more than 1000000 items
`

func TestFaultRejectsTheRecordWithItsLine(t *testing.T) {
	arrows(t, faults, func(t *testing.T, given, want string) {
		expect(t, runBody(t, "\n"+given), "SCRIPT_FAULT rate.weir:2: "+want)
	})
}
