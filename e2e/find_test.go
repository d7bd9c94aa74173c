package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/e2e/scenario"
)

// findAfterAll rates with a wrong deck, replays and corrects. Each step first dies at a visit, unless that is empty.
func findAfterAll(t *testing.T, visit string) {
	j := newJob(t, 3000, 3)
	j.must(workload.RaiseRates(j.dir))
	var calls []string
	for _, name := range []string{"expected.csv", "expected-replay.csv"} {
		for row := range strings.Lines(mustRead(t, j.path(name))) {
			if !strings.HasPrefix(row, "id,") {
				calls = append(calls, row)
			}
		}
	}
	for _, args := range [][]string{append(runArgs, "--var", "rates="+workload.RaisedRates), replayArgs, {"rerate", ".", "--var", "rates=rates-fixed.csv"}} {
		if visit != "" {
			p := j.command("weir", args...)
			p.Env = append(os.Environ(), "CRASH_AT="+visit)
			j.wasKilled(p, p.Run()) // a replay claims no keys
		}
		j.weir(args...)
	}
	j.must(os.RemoveAll(j.path("in")))
	j.must(os.RemoveAll(j.path("out")))
	j.must(scenario.CheckSums(j.weir(scenario.FindSums...), calls))
	j.crash("compacted#1", "prune")
	if visible, _ := filepath.Glob(j.path("*/usage/*/*/*/*/*.parquet")); len(visible) > 0 {
		t.Errorf("other tools would count %v, and then their successors too", visible)
	}
	j.must(scenario.CheckSums(j.weir(scenario.FindSums...), calls))
	j.weir("prune")
	if visible, _ := filepath.Glob(j.path("*/usage/*/*/*/*/*.parquet")); len(visible) == 0 {
		t.Error("other tools see no file")
	}
	j.must(scenario.CheckSums(j.weir(scenario.FindSums...), calls))
}

func TestLong_TheSumsOfWhatWasDeliveredOutlastItsFiles(t *testing.T) {
	t.Parallel()
	findAfterAll(t, "")
}

func TestLong_TheSumsOfWhatWasDeliveredOutlastKills(t *testing.T) {
	atEach(t, allPoints, 1, findAfterAll)
}
