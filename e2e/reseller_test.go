package e2e

import (
	"errors"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

const resellerDir = "../examples/voip-reseller"

func TestLong_TheResellerTutorialEndsWithTheTotalsOfTheRightDeck(t *testing.T) {
	t.Parallel()
	corrected := copyOfReseller(t)
	follow(t, resellerDir+"/README.md", corrected)

	fresh := copyOfReseller(t)
	typeIn(t, fresh, "weir run . --var prices=prices-fixed.csv")
	if got, want := monthlyTotals(t, corrected), monthlyTotals(t, fresh); len(want) == 0 || !maps.Equal(got, want) {
		t.Errorf("with their adjustments the months come to %v, but on the right deck to %v", got, want)
	}
}

func copyOfReseller(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "reseller")
	if err := errors.Join(copyExample(resellerDir, dir), scenario.Age(dir)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// monthlyTotals adds up the calls, cost, price and margin of each customer and month, as billing would.
func monthlyTotals(t *testing.T, dir string) map[string][4]int {
	t.Helper()
	rows, err := scenario.ReadRows(filepath.Join(dir, "out", "months"))
	if err != nil {
		t.Fatal(err)
	}
	totals := map[string][4]int{}
	for _, row := range rows {
		cells := strings.Split(row, ",")
		month := cells[0] + " " + cells[1]
		sums := totals[month]
		for i := range sums {
			// Money has four places, so without its point it is exact.
			n, err := strconv.Atoi(strings.Replace(cells[3+i], ".", "", 1))
			if err != nil {
				t.Fatal(err)
			}
			sums[i] += n
		}
		totals[month] = sums
	}
	return totals
}
