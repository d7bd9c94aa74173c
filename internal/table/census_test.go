package table_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/table"
)

// numbered returns a row for each number from first to last.
func numbered(row string, first, last int) string {
	var rows strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintf(&rows, row+"\n", n)
	}
	return rows.String()
}

func TestATableThatSeemsCutShortIsDoubted(t *testing.T) {
	hundred, ninetyNine := numbered("%d,0.15", 100, 199), numbered("%d,0.15", 100, 198)
	acme, zeta := numbered("acme,%d,0.1", 100, 199), numbered("zeta,%d,0.1", 100, 199)
	march, april := numbered("%d,2026-03-01,0.1", 100, 199), numbered("%d,2026-04-01,0.2", 100, 199)
	for name, c := range map[string]struct{ columns, before, now, doubt string }{
		"new prices":       {"prefix,rate", hundred, numbered("%d,0.2", 100, 199), ""},
		"5% lost":          {"prefix,rate", hundred, numbered("%d,0.15", 100, 194), ""},
		"6% lost":          {"prefix,rate", hundred, numbered("%d,0.15", 100, 193), "has lost 6 of its 100 prefixes (194, 195, 196, 197, 198, 199)"},
		"lost and gained":  {"prefix,rate", hundred, numbered("%d,0.15", 150, 299), "has lost 50 of its 100 prefixes (100, 101, 102, 103, 104, 105, 106, 107, 108, 109 and 40 more, up to 149)"},
		"a small customer": {"customer,prefix,rate", acme + "zeta,100,0.1\n", acme, "has lost 1 of its 2 keys (zeta)"},
		"half a customer":  {"customer,prefix,rate", acme + zeta, acme + numbered("zeta,%d,0.1", 100, 149), "has lost 50 of its 200 pairs of key and prefix (zeta 150,"},
		"the new rows":     {"prefix,from,rate", march + april, march, "has lost 100 of its 100 latest rows (100,"},
		"the expired rows": {"prefix,from,rate", march + april, april, ""},
		"an earlier start": {"prefix,from,rate", april, march, ""},

		"a cut cell":                  {"prefix,rate", hundred, ninetyNine + "199,0.1", `ends in "199,0.1" with no line end`},
		"a cut cell with a new price": {"prefix,rate", hundred, ninetyNine + "199,0.2", `ends in "199,0.2" with no line end`},
		"a cut cell, as it ever ends": {"prefix,rate", ninetyNine + "199,0.15", ninetyNine + "199,0.1", `ends in "199,0.1" with no line end`},
		"no line end, as ever":        {"prefix,rate", ninetyNine + "199,0.15", ninetyNine + "199,0.25", ""},
		"only the line end gone":      {"prefix,rate", hundred, ninetyNine + "199,0.15", ""},
		"a cell in quotes":            {"prefix,rate", hundred, ninetyNine + `199,"0.1"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			rates := newTable(c.columns, table.Settings{})
			before := formattest.Must(rates.Census([]byte(c.columns + "\n" + c.before)))
			now := formattest.Must(rates.Census([]byte(c.columns + "\n" + c.now)))
			if doubt := now.Since(before).Doubt; !strings.HasPrefix(doubt, c.doubt) || (doubt == "") != (c.doubt == "") {
				t.Errorf("got %q, want %q", doubt, c.doubt)
			}
		})
	}
}
