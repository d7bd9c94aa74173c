package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/deploy/local/testbuild"
)

func TestWeirFindsEveryRecordOfEachInput(t *testing.T) {
	weir, err := testbuild.WeirWithoutRaceDetector()
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	if err := compare(t.Context(), options{weir: weir, examples: "../../examples", smallBytes: 1, largeBytes: 2e5, runs: 1}, &table); err != nil {
		t.Fatal(err)
	}
	if rows := regexp.MustCompile(`(?m)^(BER|XML) +0 +weir \D+ [1-9]\d{3} `).FindAllString(table.String(), -1); len(rows) != 6 {
		t.Errorf("expected six rows with thousands of records:\n%s", table.String())
	}
}
