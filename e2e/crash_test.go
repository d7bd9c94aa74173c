package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/infra/crashpoint"
)

// TestCrashedRunIsFinishedByTheNext kills weir at every point. The other tests choose the
// points at which their own subject is at stake.
var (
	allPoints = []crashpoint.Point{
		crashpoint.Claimed, crashpoint.Leased, crashpoint.InBlock, crashpoint.KeysClaimed, crashpoint.Staged,
		crashpoint.Committed, crashpoint.Visible, crashpoint.Settled, crashpoint.Audited, crashpoint.Published, crashpoint.Disposed,
	}
	// aroundCommit leaves a batch to be done again, to be published, and to be disposed of.
	aroundCommit = []crashpoint.Point{crashpoint.Staged, crashpoint.Committed, crashpoint.Published}
)

// atEach runs a test for the nth visit to each point.
func atEach(t *testing.T, points []crashpoint.Point, n int, test func(t *testing.T, visit string)) {
	t.Parallel()
	for _, point := range points {
		t.Run(string(point), func(t *testing.T) {
			t.Parallel()
			test(t, fmt.Sprintf("%s#%d", point, n))
		})
	}
}

func TestCrashedRunIsFinishedByTheNext(t *testing.T) {
	atEach(t, allPoints, 4, func(t *testing.T, visit string) {
		j := newJob(t, 3000, 5)
		j.crash(visit, runArgs...)
		j.weir(runArgs...)
		j.checkRated()
	})
}

func TestLong_CrashedBacklogOfSmallFilesIsFinishedByTheNext(t *testing.T) {
	atEach(t, aroundCommit, 70, func(t *testing.T, visit string) {
		j := newJob(t, 3000, 120)
		j.edit("workflow.yaml", `dir: "${out}"`, `dir: "${out}", name: "{seq}.csv"`)
		j.crash(visit, runArgs...)
		j.weir(runArgs...)
		j.checkRated()
		if names, _ := j.list("out"); len(names) < 120 || names[len(names)-1] != fmt.Sprintf("%06d.csv", len(names)) {
			t.Errorf("the sequence has gaps: %v", names)
		}
	})
}

func TestLong_CrashedRecoveryIsFinishedToo(t *testing.T) {
	atEach(t, []crashpoint.Point{crashpoint.Visible, crashpoint.Published}, 1, func(t *testing.T, visit string) {
		j := newJob(t, 2000, 3)
		j.crash("committed#1", runArgs...)
		j.crash(visit, runArgs...)
		j.weir(runArgs...)
		j.checkRated()
	})
}

func TestLong_CrashedReplayIsFinishedByTheNext(t *testing.T) {
	atEach(t, []crashpoint.Point{crashpoint.Staged, crashpoint.Committed, crashpoint.Settled, crashpoint.Published}, 1, func(t *testing.T, visit string) {
		j := newJob(t, 2000, 2)
		j.weir(runArgs...)
		j.crash(visit, replayArgs...)
		j.weir(replayArgs...)
		j.checkReplayed()
	})
}

func TestNothingIsVisibleBeforeItsCommit(t *testing.T) {
	atEach(t, []crashpoint.Point{crashpoint.InBlock, crashpoint.Staged}, 1, func(t *testing.T, visit string) {
		j := newJob(t, 2000, 1)
		j.crash(visit, runArgs...)
		if visible, _ := j.list("out"); len(visible) > 0 {
			t.Errorf("files are visible: %v", visible)
		}
		if shown := j.weir("ecs", "list") + j.weir("audit"); shown != "" {
			t.Errorf("ECS or the audit shows:\n%s", shown)
		}
	})
}

func TestLong_OutputThatWasTakenAwayIsNotDeliveredAgain(t *testing.T) {
	atEach(t, []crashpoint.Point{crashpoint.Committed, crashpoint.Visible, crashpoint.Published}, 2, func(t *testing.T, visit string) {
		j := newJob(t, 2000, 3)
		j.crash(visit, runArgs...)
		taken, _ := j.list("out")
		for _, name := range taken {
			j.must(os.Rename(j.path("out", name), j.path("taken-"+name)))
		}
		j.weir(runArgs...)
		for _, name := range taken {
			j.must(os.Rename(j.path("taken-"+name), j.path("out", "taken-"+name)))
		}
		j.checkRated()
	})
}

func TestLong_SourcesAreMovedOnceDespiteACrash(t *testing.T) {
	atEach(t, []crashpoint.Point{crashpoint.Staged, crashpoint.Published, crashpoint.Disposed}, 2, func(t *testing.T, visit string) {
		j := newJob(t, 2000, 3)
		j.edit("workflow.yaml", "copies: read", "after: move, move_to: done, settle: 1s")
		sources, _ := j.list("in")
		j.crash(visit, runArgs...)
		j.weir(runArgs...)
		j.checkRated()
		left, _ := j.list("in")
		if moved, _ := j.list("done"); len(left) > 0 || !slices.Equal(moved, sources) {
			t.Errorf("left %v and moved %v", left, moved)
		}
	})
}

func TestLong_SourcesAndMarkersAreDeletedDespiteACrash(t *testing.T) {
	atEach(t, []crashpoint.Point{crashpoint.Staged, crashpoint.Committed, crashpoint.Published, crashpoint.Disposed}, 2, func(t *testing.T, visit string) {
		j := newJob(t, 2000, 3)
		j.edit("workflow.yaml", "copies: read", "after: delete, marker: .done")
		sources, _ := j.list("in")
		for _, name := range sources {
			j.must(os.WriteFile(j.path("in", name+".done"), nil, 0o666))
		}
		j.crash(visit, runArgs...)
		j.weir(runArgs...)
		j.checkRated()
		if left, _ := j.list("in"); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	})
}

func TestLong_HintedBatchesSurviveACrashAndKeepTheirSequence(t *testing.T) {
	atEach(t, aroundCommit, 3, func(t *testing.T, visit string) {
		j := newJob(t, 2000, 2)
		j.edit("rate.weir", "route(", "if sourceLine()%150 == 0 {\nhintEndBatch()\n}\nroute(")
		j.edit("workflow.yaml", `dir: "${out}"`, `dir: "${out}", name: "{seq}.csv"`)
		j.crash(visit, runArgs...)
		j.weir(runArgs...)
		j.checkRated()
		names, _ := j.list("out")
		if len(names) < 5 || names[len(names)-1] != fmt.Sprintf("%06d.csv", len(names)) {
			t.Errorf("expected many files, with no gap: %v", names)
		}
	})
}

func TestLong_ThreeCrashesAtOneBlockCancelTheBatch(t *testing.T) {
	t.Parallel()
	j := newJob(t, 2000, 1)
	// The first crash only shows that the batch needs watching, not where.
	for range 1 + 3 {
		j.crash("in-block#3", runArgs...)
	}
	j.weir(runArgs...)
	entries := j.entries()
	if len(entries) != 1 || entries[0].Code != "CANCELLED" || !strings.Contains(entries[0].Message, "died 3 times") {
		t.Fatalf("ECS holds %+v", entries)
	}
	j.weir("ecs", "replay", "--code", "CANCELLED")
	j.checkRated()
}

func TestLong_CrashesAtDifferentBlocksCancelNothing(t *testing.T) {
	t.Parallel()
	j := newJob(t, 2000, 1)
	for block := range 6 {
		j.crash(fmt.Sprint("in-block#", block+1), runArgs...)
	}
	j.weir(runArgs...)
	j.checkRated()
}

func TestLong_KillsAtRandomMomentsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			j, random := newJob(t, 30_000, 30), rand.New(rand.NewPCG(seed, 0))
			j.killUntilDone(random, runArgs...)
			// Chance may have struck one block three times.
			j.weir("ecs", "replay", "--code", "CANCELLED")
			j.checkRated()
			j.killUntilDone(random, replayArgs...)
			j.weir("ecs", "replay", "--code", "CANCELLED")
			j.checkReplayed()
		})
	}
}

// killUntilDone starts a command and kills it, again and again. Each life may be a
// little longer than the last, so that the command ends on a machine of any speed.
func (j *job) killUntilDone(random *rand.Rand, args ...string) {
	j.Helper()
	for kills, longest := 0, 20*time.Millisecond; ; kills, longest = kills+1, longest+longest/10 {
		p := j.command("weir", args...)
		j.must(p.Start())
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(longest))), func() { _ = p.Process.Kill() }) // it may have ended
		killed := j.wasKilled(p, p.Wait())
		timer.Stop()
		if !killed {
			j.Logf("%s ended after %d kills", args[0], kills)
			return
		}
	}
}
