package table_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/udr"
)

var (
	several = table.Settings{Several: true}
	acmeKey = []udr.Value{udr.StringValue("acme")}
)

func periodsOf(topUps *table.Table, keys []udr.Value) (periods []string) {
	for row, valid := range topUps.Periods(new(arena.Arena), keys) {
		periods = append(periods, fmt.Sprint(formattest.Must(row.Get("rate")), " ", valid[0].Format(time.DateOnly), " ", valid[1].Format(time.DateOnly)))
	}
	return periods
}

func TestSeveralRowsComeInOneOrderWhateverTheFiles(t *testing.T) {
	lines := []string{
		"acme,7,,2026-03-31", "acme,20,2026-03-01,2026-03-31", "acme,3,2026-03-01,2026-03-31", "acme,3,2026-03-01,2026-03-31",
		"acme,1,2026-03-01,", "acme,2,2026-04-01,", "zeta,9,,",
	}
	want := []string{
		"7 0001-01-01 2026-04-01", "3 2026-03-01 2026-04-01", "3 2026-03-01 2026-04-01", "20 2026-03-01 2026-04-01",
		"1 2026-03-01 0001-01-01", "2 2026-04-01 0001-01-01",
	}
	rapid.Check(t, func(t *rapid.T) {
		shuffled := rapid.Permutation(lines).Draw(t, "lines")
		topUps := load(t, several, "customer,rate,from,to\n"+strings.Join(shuffled, "\n"))
		if got := periodsOf(topUps, acmeKey); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		if rows, _ := topUps.Rows(new(arena.Arena), acmeKey, time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)); len(rows) != 2 {
			t.Fatalf("got %v on 1 April, want two rows", rows)
		}
	})
}

func TestOneOfSeveralRowsIsNotEndedByTheNext(t *testing.T) {
	topUps := load(t, several, "customer,rate,from\nacme,1,2026-03-01\nacme,2,2026-04-01\n")
	want := []string{"1 2026-03-01 0001-01-01", "2 2026-04-01 0001-01-01"}
	if got := periodsOf(topUps, acmeKey); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATableOfSeveralMayBeEmpty(t *testing.T) {
	if got := periodsOf(load(t, several, "customer,rate\n"), acmeKey); got != nil {
		t.Errorf("got %q with keys", got)
	}
	if got := periodsOf(load(t, several, "rate\n"), nil); got != nil {
		t.Errorf("got %q with no keys", got)
	}
}

func TestATableOfSeveralIsDoubtedByItsRows(t *testing.T) {
	hundred := numbered("acme,%d", 1, 100)
	for name, c := range map[string]struct{ columns, before, now, doubt string }{
		"the first rows":  {"customer,rate", "", hundred, ""},
		"edited":          {"customer,rate", hundred, numbered("acme,%d", 101, 200), ""},
		"5% lost":         {"customer,rate", hundred, numbered("acme,%d", 1, 95), ""},
		"6% lost":         {"customer,rate", hundred, numbered("acme,%d", 1, 94), "has lost 6 of its 100 rows (acme)"},
		"gained by other": {"customer,rate", hundred, "acme,1\n" + numbered("zeta,%d", 1, 200), "has lost 99 of its 100 rows (acme)"},
		"emptied":         {"customer,rate", hundred, "", "has lost 1 of its 1 keys (acme)"},
		"no keys":         {"rate", "1\n2\n", "1\n", "has lost 1 of its 2 rows"},
	} {
		topUps := newTable(c.columns, several)
		before := formattest.Must(topUps.Census([]byte(c.columns + "\n" + c.before)))
		now := formattest.Must(topUps.Census([]byte(c.columns + "\n" + c.now)))
		if doubt := now.Since(before).Doubt; doubt != c.doubt {
			t.Errorf("%s: got %q, want %q", name, doubt, c.doubt)
		}
	}
}
