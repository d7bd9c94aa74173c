package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

func TestTheSupplierTutorialEndsInADisputeList(t *testing.T) {
	t.Parallel()
	followExample(t, "supplier-check")
}

func TestLong_AMatchPairsTheNearestDespiteKills(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			j, c, random := &job{T: t, dir: t.TempDir()}, scenario.NewMatchCase(seed), rand.New(rand.NewPCG(seed, 0))
			perhapsCrash := func(visits int, args ...string) {
				p := j.command("weir", args...)
				p.Env = append(os.Environ(), fmt.Sprintf("CRASH_AT=%s#%d", aroundCommit[random.IntN(len(aroundCommit))], 1+random.IntN(visits)))
				j.wasKilled(p, p.Run())
			}
			j.must(c.Write(j.dir))
			for _, file := range random.Perm(scenario.MatchFiles) {
				j.must(c.Feed(j.path("in"), file))
				perhapsCrash(4, runArgs...)
			}
			j.weir(runArgs...)
			perhapsCrash(1, "aggregates", "flush", "check")
			j.killUntilDone(random, "aggregates", "flush", "check")
			j.must(c.Check(j.path("out")))
			j.weir("audit")
		})
	}
}
