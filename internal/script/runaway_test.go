package script

import (
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/pkg/udr"
)

// overrunning spends its steps on text, which takes little time.
const overrunning = `var long = padLeft("", 1000000, "x")
	func consume(call Asterisk) { for range call.billsec { _ = hasPrefix(long, "y") }; debug("done") }`

// outcomes runs a batch in which each x overruns, and counts what is logged by its first word.
func outcomes(r rig, pattern string) (map[string]int, []string) {
	var calls []*udr.Record
	for _, c := range pattern {
		calls = append(calls, newCall("a", map[rune]int64{'x': 1000}[c]))
	}
	counts, log := map[string]int{}, r.run(calls...)
	for _, line := range log {
		counts[strings.Fields(line)[0]]++
	}
	return counts, log
}

func TestAScriptThatKeepsOverrunningIsGivenUpOnForItsBatch(t *testing.T) {
	r := mustBuild(t, callType, overrunning)
	for range 2 {
		counts, log := outcomes(r, "."+strings.Repeat("x", 999)+".")
		if counts["done"] != 1 || counts[FaultCode] != maxOverruns || counts[SkippedCode] != 1000-maxOverruns || counts["failure"] != 1 {
			t.Errorf("got %v", counts)
		}
		if i := slices.IndexFunc(log[1:], func(line string) bool { return !strings.Contains(line, "rate.weir:2: the call took more than") }); i >= 0 {
			t.Errorf("this names no cause: %s", log[1+i])
		}
	}
	if counts, _ := outcomes(r, strings.Repeat("x.", 500)); counts[FaultCode] > 2*maxOverruns {
		t.Errorf("on every other record: %v", counts)
	}
}

func TestOverrunsAmongSoundRecordsCostOnlyThemselves(t *testing.T) {
	r := mustBuild(t, callType, overrunning)
	for _, pattern := range []string{strings.Repeat("x..", 100), strings.Repeat("x", maxOverruns-1) + ".", strings.Repeat("x", maxOverruns-1) + "."} {
		if counts, _ := outcomes(r, pattern); counts["done"] != strings.Count(pattern, ".") || counts[SkippedCode] > 0 {
			t.Errorf("%s: %v", pattern, counts)
		}
	}
}
