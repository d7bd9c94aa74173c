package table_test

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/udr"
)

func TestOnlyAnInternationalNumberMatchesAnInternationalPrefix(t *testing.T) {
	rates := load(t, table.Settings{}, "prefix,rate\n1,1\n1876,2\n33,3\n336,4\n7,5\n683,6\n999,7\n118,8\n*97,9\n")
	for number, want := range map[string]string{
		"12025550143": "1", "+1-876-555-0100": "2", "33 6 39 98 00 12": "4", "6837012": "6",
		"102": "", "336": "", "336001": "", "79460555": "", "1800FLOWERS": "", "18765550100@pbx": "",
		"999": "7", "118118": "8", "*97": "9",
	} {
		expectExactly(t, rates, number, "", want)
	}
}

func TestSmallDecksAreInternationalToo(t *testing.T) {
	for _, rows := range []string{"33,1\n", "33,1\n44,2\n49,3\n", "33,1\n336,2\n"} {
		expectExactly(t, load(t, table.Settings{}, "prefix,rate\n"+rows), "331", "", "")
	}
}

func TestOtherTablesMatchNumbersOfAnyLength(t *testing.T) {
	for _, c := range []struct {
		what, rows, number string
		settings           table.Settings
	}{
		{what: "extensions", rows: "1,1\n2,2\n30,3\n", number: "102"},
		{what: "extensions by tens", rows: "10,2\n20,1\n30,3\n40,4\n", number: "201"},
		{what: "networks", rows: "23415,1\n310260,2\n", number: "23415"},
		{what: "IMSIs", rows: "234,1\n26201,2\n", number: "234150999999999"},
		{what: "products", rows: "4011,1\n4412,2\n", number: "4011-AB"},
		{what: "national numbers", rows: "020,1\n07,2\n1,3\n", number: "0207"},
		{what: "a table that says so", rows: "33,1\n44,2\n", number: "336", settings: table.Settings{AsDialled: true}},
	} {
		t.Run(c.what, func(t *testing.T) { expectExactly(t, load(t, c.settings, "prefix,rate\n"+c.rows), c.number, "", "1") })
	}
	// These are all country codes too, but there is no price.
	floors := load(t, table.Settings{}, "prefix,plan\n20,1\n30,1\n40,1\n")
	if floors.Lookup(new(arena.Arena), []udr.Value{udr.IntValue(1)}, "301", time.Time{}) == nil {
		t.Error("the extension 301 has no floor")
	}
}
