package e2e

import (
	"database/sql"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

// newTotals returns a job of partials, and the rows that SQLite makes of them.
func newTotals(t *testing.T, partials int) (*job, []string) {
	j := newFolder(t, scenario.TotalsWorkflow)
	db, err := sql.Open("sqlite", j.path("totals.db"))
	j.must(err)
	defer db.Close()
	want, err := scenario.WritePartials(j.path("in"), db, partials, 12)
	j.must(err)
	return j, want
}

func newFolder(t *testing.T, workflow string) *job {
	j := &job{T: t, dir: t.TempDir()}
	j.must(os.WriteFile(j.path("workflow.yaml"), []byte(workflow), 0o666))
	return j
}

func TestLong_ShuffledPartialsGiveTheTotalsOfSQLDespiteKills(t *testing.T) {
	t.Parallel()
	j, want := newTotals(t, 12_000) // which have more keys than one closing batch takes
	random := rand.New(rand.NewPCG(6, 0))
	// Chance may strike one block three times, so nothing may close before that has been replayed.
	j.edit("workflow.yaml", "window: 1h", "window: 1h\n      grace: 30000d")
	j.killUntilDone(random, runArgs...)
	j.weir("ecs", "replay", "--code", "CANCELLED")
	j.killUntilDone(random, "aggregates", "flush", "totals")
	j.must(scenario.CheckRows(j.path("out"), want))
	if open := j.weir("aggregates", "list"); open != "" {
		t.Errorf("these are still open:\n%s", open)
	}
}

func TestLong_ABacklogGivesTheSameTotalsInARunThatWatches(t *testing.T) {
	t.Parallel()
	j, want := newTotals(t, 5000)
	p := j.command("weir", "run", ".", "--watch")
	j.must(p.Start())
	j.must(scenario.AwaitRows(j.path("out"), len(want)))
	j.interrupt(p)
	j.must(scenario.CheckRows(j.path("out"), want))
}

func TestLong_ACrashedFlushClosesOnce(t *testing.T) {
	atEach(t, aroundCommit, 1, func(t *testing.T, visit string) {
		j, want := newTotals(t, 200)
		j.edit("workflow.yaml", "window: 1h", "window: 1h\n      grace: 30000d")
		j.weir(runArgs...)
		j.crash(visit, "aggregates", "flush", "totals")
		j.weir("aggregates", "flush", "totals")
		j.must(scenario.CheckRows(j.path("out"), want))
		j.weir("audit")
	})
}

func (j *job) interrupt(p *process) {
	j.Helper()
	j.must(p.Process.Signal(os.Interrupt))
	if p.Wait() != nil {
		j.Fatal(p)
	}
}
