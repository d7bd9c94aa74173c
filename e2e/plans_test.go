package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

var planSeeds = flag.Uint64("plans", 9, "the number of random cases of allowances and meters")

func eachPlanCase(t *testing.T, from, to uint64, test func(j *job, c *scenario.PlanCase, random *rand.Rand)) {
	t.Parallel()
	for seed := from; seed < to; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(&job{T: t, dir: t.TempDir()}, scenario.NewPlanCase(seed), rand.New(rand.NewPCG(seed, 0)))
		})
	}
}

func TestLong_AllowancesAndMetersAreThoseOfTheOrderOfTime(t *testing.T) {
	eachPlanCase(t, 0, 3, func(j *job, c *scenario.PlanCase, _ *rand.Rand) {
		j.must(c.Write(j.dir, c.Right))
		for file := range c.Files {
			j.must(c.Feed(j.path("in"), file))
			j.weir(runArgs...)
		}
		j.must(c.Check(j.path("out"), false))
	})
}

func TestLong_AllowancesAndMetersAreRatedAgainDespiteKills(t *testing.T) {
	eachPlanCase(t, 3, 3+*planSeeds, func(j *job, c *scenario.PlanCase, random *rand.Rand) {
		// perhapsCrash runs a command that may die around a commit.
		perhapsCrash := func(args ...string) {
			p := j.command("weir", args...)
			p.Env = append(os.Environ(), fmt.Sprintf("CRASH_AT=%s#%d", aroundCommit[random.IntN(len(aroundCommit))], 1+random.IntN(10)))
			j.wasKilled(p, p.Run())
		}
		j.must(c.Write(j.dir, c.Wrong))
		fixedAfter := random.IntN(len(c.Files))
		for file := range c.Files {
			j.must(c.Feed(j.path("in"), file))
			if file == fixedAfter || random.IntN(3) > 0 {
				perhapsCrash(runArgs...)
			}
			if file != fixedAfter {
				continue
			}
			j.weir(runArgs...)
			// There and back again, so that corrections are corrected.
			for _, tables := range []map[string]string{c.Right, c.Wrong, c.Right}[2*random.IntN(2):] {
				j.must(c.Write(j.dir, tables))
				perhapsCrash("rerate", ".")
			}
			j.weir("rerate", ".")
		}
		j.weir(runArgs...)
		j.must(c.Check(j.path("out"), true))
		j.weir("audit")
		if again := printed[struct{ Out int }](j, "rerate", "."); again[0].Out != 0 {
			j.Errorf("a further re-rate has delivered %d records", again[0].Out)
		}
	})
}

const liveBundle = `name: live
vars: { listen: "" }
types:
  Event: { id: string, subscriber: string, at: time, units: decimal }
agents:
  - http: ${listen}
  - decode: { format: jsonl, type: Event }
  - dedupe: { key: [id], window: 1d }
  - allowance: { key: [subscriber], time: at, window: month, use: units, grant: 2.5 }
  - encode: csv
  - write: out
`

func TestLong_AnAllowanceKeepsUpWithEventsAndShowsThemAtOnce(t *testing.T) {
	l := newListener(t)
	l.must(os.WriteFile(l.path("workflow.yaml"), []byte(liveBundle), 0o666))
	p := l.start()
	for i, used := range []string{"used=1.5 included=1.5 excess=0 remaining=1", "used=3 included=2.5 excess=0.5 remaining=0"} {
		l.expect(http.StatusOK, "", fmt.Sprintf(`{"id":"%d","subscriber":"ada","at":"2025-03-0%dT00:00:00Z","units":1.5}`, i, i+1))
		if open := l.weir("aggregates", "list", "--key", "ada"); !strings.Contains(open, used) {
			t.Errorf("expected %s in:\n%s", used, open)
		}
		l.must(scenario.AwaitRows(l.path("out"), i+1))
	}
	l.interrupt(p)
	l.must(scenario.CheckRows(l.path("out"), []string{
		"0,ada,2025-03-01T00:00:00Z,1.5,2025-03-01T00:00:00Z,0,1.5,0,false\n", "1,ada,2025-03-02T00:00:00Z,1.5,2025-03-01T00:00:00Z,1.5,1,0.5,false\n",
	}))
}
