package script

import (
	"testing"

	"github.com/weir/weir/pkg/udr"
)

func TestEachBatchStartsWithTheGlobalsThatInitializeLeft(t *testing.T) {
	r := mustBuild(t, callType, `
		var seen = map[string]int{}
		var total int
		func initialize() { debug("initialize"); seen["first"] = 1; total = 100 }
		func beginBatch() { debug("begin", txnID()) }
		func consume(call Asterisk) { seen[call.dst]++; total += call.billsec }
		func endBatch() { debug(seen, total) }`)
	expect(t, r.run(newCall("a", 1), newCall("a", 2)), "initialize", "begin 1", `{"a": 2, "first": 1} 103`)
	expect(t, r.run(newCall("b", 5)), "begin 2", `{"b": 1, "first": 1} 105`)
}

func TestRejectAndFaultUndoChangesToGlobals(t *testing.T) {
	r := mustBuild(t, callType, `var total int; var list []int; var byNumber map[string]int; var s Session
		func consume(call Asterisk) {
			total += call.billsec; list = append(list, call.billsec); list[0]++
			delete(byNumber, "a"); byNumber[call.dst] = 1; s.last.seconds++; addError(s, call.dst, "")
			if call.dst == "b" { reject("NO", "b") }
			_ = 1 / call.billsec
		}
		func endBatch() { debug(total, list, byNumber, s.last.seconds, errorCodes(s)) }`)
	expect(t, r.run(newCall("a", 1), newCall("b", 2), newCall("c", 0)),
		"NO b", "SCRIPT_FAULT rate.weir:6: division by zero", `1 [2] {"a": 1} 1 ["a"]`)
}

func TestFaultOutsideConsumeCancelsTheBatch(t *testing.T) {
	r := mustBuild(t, callType, "var n int\nfunc consume(Asterisk) {}\nfunc endBatch() { n /= n }")
	expect(t, r.run(), "cancel rate.weir:3: division by zero")
}

func TestFailedInitializeCancelsEveryBatch(t *testing.T) {
	r := mustBuild(t, callType, "var n int\nfunc initialize() { n /= n }\nfunc consume(Asterisk) {}\nfunc endBatch() { debug(n) }")
	expect(t, append(r.run(), r.run()...), "cancel rate.weir:2: division by zero", "cancel rate.weir:2: division by zero")
}

func TestCancelledSeesTheGlobalsOfItsOwnBatch(t *testing.T) {
	r := mustBuild(t, callType, "var n int\nfunc consume(Asterisk) { n++ }\nfunc cancelled(why string) { debug(why, n) }")
	r.run(newCall("a", 1))
	r.Cancelled(r.fakeBatch, "late")
	r.txn++
	r.Cancelled(r.fakeBatch, "before Prepare")
	expect(t, r.log, "late 1", "before Prepare 0")
}

func TestRoutedAndIncomingRecordsNeverChange(t *testing.T) {
	input := udr.New(sessionType)
	must(0, input.Set("legs", udr.ListValue([]udr.Value{legType.Zero()})))
	r := mustBuild(t, sessionType, `func consume(s Session) {
		s.legs[0].seconds = 1; route(s)
		s.legs[0].seconds = 2; route(s)
	}`)
	r.run(sealed(input))
	expect(t, []string{input.String(), r.routed[0].String(), r.routed[1].String()},
		`Session{serial: 0, legs: [Leg{trunk: "", seconds: 0}]}`,
		`Session{serial: 0, legs: [Leg{trunk: "", seconds: 1}]}`,
		`Session{serial: 0, legs: [Leg{trunk: "", seconds: 2}]}`)
}

func TestScriptThatChangesNothingCopiesNothing(t *testing.T) {
	r, input := mustBuild(t, callType, `func consume(call Asterisk) { same := call; route(same) }`), newCall("a", 1)
	r.run(input)
	if len(r.made) > 0 || r.routed[0] != input {
		t.Errorf("made %d records, and routed %v", len(r.made), r.routed)
	}
}

func TestRecordInAGlobalOutlivesItsBlock(t *testing.T) {
	r := mustBuild(t, callType, `var first Leg
		func consume(call Asterisk) { if first.trunk == "" { first = Leg{trunk: call.dst} } }
		func endBatch() { routeTo("legs", first) }`)
	expect(t, r.run(newCall("a", 1), newCall("b", 1)), `legs Leg{trunk: "a", seconds: 0}`)
}

func TestTablesRowInAGlobalOutlivesItsBlock(t *testing.T) {
	r := mustBuild(t, callType, `var usual, _ = rates.longest("4420")
		var first, last = usual, usual
		var found bool
		func initialize() { last, found = rates.longest("44161") }
		func consume(call Asterisk) { if call.billsec == 1 { row, _ := rates.longest(call.dst); first = row } }
		func endBatch() { debug(usual.prefix, first.prefix, last.prefix) }`)
	for range 2 {
		expect(t, r.run(newCall("44161", 1), newCall("4420", 2)), "4420 44 44")
	}
}

func TestOnlyWhatIsUsedIsDeclared(t *testing.T) {
	plain := mustBuild(t, callType, `func consume(c Asterisk) { routeTo("a", c); routeTo("b", Leg{}); routeTo("a", c) }`).config
	expect(t, plain.outputs, "a: Asterisk", "b: Leg")
	if hinting := mustBuild(t, callType, `func consume(Asterisk) { hintEndBatch() }`).config; plain.mayHint || !hinting.mayHint {
		t.Errorf("may hint: %v without the call, %v with it", plain.mayHint, hinting.mayHint)
	}
}

func TestDebugIsSilentUnlessDebugging(t *testing.T) {
	r := mustBuild(t, callType, `func consume(call Asterisk) { debug(Leg{}) }`)
	r.quiet = true
	if log := r.run(newCall("a", 1)); len(log)+len(r.made) > 0 {
		t.Errorf("logged %q and made %d records", log, len(r.made))
	}
}
