package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/pkg/client"
)

var raiseArgs = []string{"rerate", ".", "--var", "rates=" + workload.RaisedRates}

func (j *job) billed(dir string) *workload.Billed {
	j.Helper()
	billed, err := workload.ReadBilled(j.path(dir))
	j.must(err)
	return billed
}

// rateByBothDecks returns what the first run delivers, and what a fresh one on the raised deck does.
func (j *job) rateByBothDecks() (first, fresh *workload.Billed) {
	j.must(workload.RaiseRates(j.dir))
	j.weir(runArgs...)
	j.weir("run", ".", "--var", "rates="+workload.RaisedRates, "--var", "out=fresh", "--data", "fresh-data")
	return j.billed("out"), j.billed("fresh")
}

func TestLong_ARerateComesToAFreshRunAndBackAgain(t *testing.T) {
	t.Parallel()
	j := newJob(t, 40_000, 2) // a batch's trail has several pages
	first, fresh := j.rateByBothDecks()
	j.weir(raiseArgs...)
	raised := j.billed("out")
	j.must(raised.CheckCorrected(first, fresh))
	j.weir("rerate", ".", "--var", "rates=rates.csv")
	j.must(j.billed("out").CheckCorrected(raised, first))
	if entries := len(j.entries()); entries != j.expected.Errors {
		t.Errorf("ECS holds %d entries, not %d", entries, j.expected.Errors)
	}
	j.weir("audit", "--verify")
}

func TestLong_ACrashedRerateIsFinishedByTheNext(t *testing.T) {
	atEach(t, []crashpoint.Point{crashpoint.Staged, crashpoint.Committed, crashpoint.Settled, crashpoint.Published}, 2, func(t *testing.T, visit string) {
		j := newJob(t, 2000, 3)
		first, fresh := j.rateByBothDecks()
		j.crash(visit, raiseArgs...)
		j.weir(raiseArgs...)
		j.must(j.billed("out").CheckCorrected(first, fresh))
		if _, hidden := j.list("out"); len(hidden) > 0 {
			t.Errorf("hidden files remain: %v", hidden)
		}
		j.weir("audit")
	})
}

// The crash leaves a correction that has committed, but that the next request cannot know of.
func TestLong_ARerateBuildsOnWhatACrashedOneLeft(t *testing.T) {
	atEach(t, []crashpoint.Point{crashpoint.Staged, crashpoint.Committed}, 2, func(t *testing.T, visit string) {
		j := newJob(t, 2000, 3)
		first, fresh := j.rateByBothDecks()
		j.crash(visit, raiseArgs...)
		j.weir("rerate", ".", "--var", "rates=rates.csv")
		back := j.billed("out")
		j.weir(raiseArgs...)
		raised := j.billed("out")
		j.must(raised.CheckCorrected(back, fresh))
		j.weir("rerate", ".", "--var", "rates=rates.csv")
		j.must(j.billed("out").CheckCorrected(raised, first))
	})
}

func TestLong_ACallOfEachKindIsTracedAfterACrash(t *testing.T) {
	t.Parallel()
	j := newJob(t, 40_000, 2)
	j.crash("staged#1", runArgs...) // which leaves the pages of an attempt that has lost
	j.weir(runArgs...)
	keys, err := workload.Examples(j.dir)
	j.must(err)
	for _, end := range []client.End{client.EndDelivered, client.EndFiltered, client.EndDuplicate, client.EndRejected} {
		endings := printed[client.Ending](j, "trace", keys[string(end)])
		i := slices.IndexFunc(endings, func(e client.Ending) bool { return e.End == end })
		if i < 0 {
			t.Fatalf("no call is %s: %+v", end, endings)
		}
		found := endings[i]
		content, err := os.ReadFile(found.Source)
		j.must(err)
		if !strings.Contains(strings.Split(string(content), "\n")[found.Line-1], keys[string(end)]) {
			t.Errorf("the call is not at %+v", found.Position)
		}
		if slices.ContainsFunc(endings[i+1:], func(e client.Ending) bool { return e.Position == found.Position }) ||
			(end == client.EndDelivered) != (len(found.Outputs) == 1) || (end == client.EndDuplicate) != (found.DuplicateOf != nil) || (end == client.EndRejected) != (found.Entry != nil) {
			t.Errorf("a call that is %s has %+v", end, endings)
		}
	}
}
