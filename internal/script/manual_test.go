package script

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func manual() string { return string(must(os.ReadFile("../../docs/build/scripts.md"))) }

func TestManualListsExactlyTheBuiltIns(t *testing.T) {
	var listed, declared []string
	_, tables, _ := strings.Cut(manual(), "## Built-in functions")
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+[(\\[].*?)` \\|").FindAllStringSubmatch(tables, -1) {
		listed = append(listed, strings.ReplaceAll(row[1], `\|`, "|"))
	}
	for _, b := range allBuiltins() {
		declared = append(declared, b.signature)
	}
	expect(t, slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(declared))...)
}

func TestManualStatesTheLimits(t *testing.T) {
	for _, limit := range []int{maxSteps, maxTextBytes, maxItems} {
		if !strings.Contains(strings.ReplaceAll(manual(), ",", ""), fmt.Sprintf("| %d ", limit)) {
			t.Errorf("the manual lacks the limit %d", limit)
		}
	}
}

func TestManualsExampleRatesACall(t *testing.T) {
	example := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(manual())[1]
	expect(t, []string{chargeFor(mustBuild(t, callType, example), "020", 61)}, "0.0132")
}
