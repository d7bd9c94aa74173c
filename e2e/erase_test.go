package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

func TestLong_Erasures(t *testing.T) { runScenarios(t, "testdata/erase", "testdata/erase/calls") }

func TestLong_AnErasureThatIsKilledGoesOnWithOneStandIn(t *testing.T) {
	t.Parallel()
	const number = "447700900123"
	j := &job{T: t, dir: t.TempDir()}
	j.must(os.CopyFS(j.dir, os.DirFS("testdata/erase/calls")))
	// So many calls fill pages of the allowance's journal, and pages of usage that are files.
	feed := func(name string) {
		calls := []byte("id,start,seconds,charge,sim,caller\n")
		for i := range 3000 {
			calls = fmt.Appendf(calls, "%s%d,2026-03-02T10:%02d:%02dZ,1,,%[5]d,%[5]d\n", name, i, i/60, i%60, 447700900123+i%2)
		}
		j.must(os.WriteFile(j.path("in", name+".csv"), calls, 0o600))
		j.must(scenario.Age(j.dir))
		j.weir("run", ".")
	}
	feed("compacted")
	j.weir("prune")
	feed("recent")
	sums := func() string {
		return j.weir("find", "--output", "encode", "--by", "caller", "--sum", "charge", "--csv")
	}
	before := sums()

	kills := 0
	for ; ; kills++ {
		p := j.command("weir", "erase", number, "--yes")
		p.Env = append(os.Environ(), fmt.Sprint("CRASH_AT=erasing#", kills+1))
		if !j.wasKilled(p, p.Run()) {
			break
		}
	}
	held, err := scenario.Holders(number, j.path(".weir"))
	if kills < 5 || held != nil || err != nil {
		t.Errorf("after %d kills, %v hold it: %v", kills, held, err)
	}
	row := regexp.MustCompile(`erased\w+,3130,3002\n`).FindString(sums())
	if row == "" || !strings.Contains(before, number+",3130,3002\n") {
		t.Fatalf("the sums were\n%sand are\n%s", before, sums())
	}
	j.weir("aggregates", "flush", "calls")
	standIn, _, _ := strings.Cut(row, ",")
	if totals := j.weir("find", "--output", "encode-totals", "--by", "caller", "--sum", "total", "--csv"); !strings.Contains(totals, standIn+",3130,1\n") {
		t.Errorf("the totals are\n%s", totals)
	}
	j.weir("audit", "--verify")
}
