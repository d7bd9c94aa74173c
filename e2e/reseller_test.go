package e2e

import (
	"errors"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

const resellerDir = "../examples/voip-reseller"

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n\\$ (.*?)```")
	// The transaction ID, the time of a commit, and the user who corrects.
	varying = regexp.MustCompile(`\b\d{15}(  \S+Z)?\b| for [^:\n]+:`)
)

func TestTheResellerTutorialEndsWithTheTotalsOfTheRightDeck(t *testing.T) {
	t.Parallel()
	corrected := copyOfReseller(t)
	for _, block := range consoleBlock.FindAllStringSubmatch(mustRead(t, resellerDir+"/README.md"), -1) {
		for step := range strings.SplitSeq(block[1], "\n$ ") {
			command, shown, _ := strings.Cut(step, "\n")
			if printed := typeIn(t, corrected, command); !isShown(printed, shown) {
				t.Fatalf("$ %s\n%s\nbut the tutorial shows:\n%s", command, printed, shown)
			}
		}
	}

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

func typeIn(t *testing.T, dir, command string) string {
	t.Helper()
	shell := exec.Command("sh", "-c", command)
	shell.Dir = dir
	printed, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("$ %s\n%s\n%v", command, printed, err)
	}
	return string(printed)
}

// isShown reports whether shown is all that was printed, with a line of dots for any lines.
func isShown(printed, shown string) bool {
	steady := func(text string) string { return varying.ReplaceAllString(strings.TrimRight(text, "\n"), "#") + "\n" }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(shown)), regexp.QuoteMeta("...\n"), `(.*\n)*`)
	return regexp.MustCompile("^" + pattern + "$").MatchString(steady(printed))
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
