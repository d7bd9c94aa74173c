package e2e

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/weir/weir/internal/infra/crashpoint"
)

// stagingFolders are the places in which output can wait, best first.
var stagingFolders = []string{".weir/staging", ".weir-out", "out"}

// stageIn blocks the better places, as another file system would.
func (j *job) stageIn(dir string) {
	j.must(os.MkdirAll(j.path(".weir"), 0o777))
	for _, better := range stagingFolders[:slices.Index(stagingFolders, dir)] {
		j.must(os.WriteFile(j.path(better), nil, 0o666))
	}
}

// sweep takes the visible output to the folder taken, and destroys all that is hidden in dirs.
func (j *job) sweep(dirs ...string) {
	j.must(os.MkdirAll(j.path("taken"), 0o777))
	visible, _ := j.list("out")
	for _, name := range visible {
		j.must(os.Link(j.path("out", name), j.path("taken", name))) // which fails for a repeat
		j.must(os.Remove(j.path("out", name)))
	}
	for _, dir := range dirs {
		_, hidden := j.list(dir)
		for _, name := range hidden {
			_ = os.Remove(j.path(dir, name)) // weir may have been quicker
		}
	}
}

func (j *job) checkTaken() {
	j.Helper()
	j.sweep()
	j.must(os.RemoveAll(j.path("out")))
	j.must(os.Rename(j.path("taken"), j.path("out")))
	j.checkRated()
}

func TestOutputWaitsOutOfTheConsumersReach(t *testing.T) {
	t.Parallel()
	for _, dir := range stagingFolders[:2] {
		j := newJob(t, 2000, 1)
		j.stageIn(dir)
		j.crash("committed#1", runArgs...)
		if visible, hidden := j.list("out"); len(visible)+len(hidden) > 0 || len(j.staged(dir)) != 1 {
			t.Fatalf("out holds %v and %v, and %s %v", visible, hidden, dir, j.staged(dir))
		}
		j.must(os.Remove(j.path("out")))
		j.weir(runArgs...)
		j.checkRated()
	}
}

func TestLong_OutputThatIsSweptBeforeItIsPublishedIsStagedAgain(t *testing.T) {
	atEach(t, []crashpoint.Point{crashpoint.Staged, crashpoint.Committed, crashpoint.Settled}, 1, func(t *testing.T, visit string) {
		for _, dir := range stagingFolders[1:] {
			j := newJob(t, 20_000, 1)
			j.stageIn(dir)
			j.edit("workflow.yaml", "copies: read", "after: delete, settle: 1s")
			j.crash(visit, runArgs...)
			j.sweep(dir)
			j.weir(runArgs...)
			j.checkTaken()
		}
	})
}

func TestLong_AConsumerThatSweepsAllTheTimeGetsEachRecordOnce(t *testing.T) {
	t.Parallel()
	for _, dir := range stagingFolders {
		j := newJob(t, 20_000, 20)
		j.stageIn(dir)
		p, ended := j.command("weir", runArgs...), make(chan error, 1)
		j.must(p.Start())
		go func() { ended <- p.Wait() }()
		for len(ended) == 0 {
			j.sweep("out")
		}
		if err := <-ended; err != nil && dir != "out" {
			t.Fatalf("a sweep of out has reached %s: %s", dir, p)
		}
		j.weir(runArgs...)
		j.checkTaken()
	}
}

func TestLong_OutputThatMayHaveBeenPublishedWaitsForAnOperator(t *testing.T) {
	t.Parallel()
	for _, verdict := range []string{"--received", "--lost"} {
		j := newJob(t, 2000, 1)
		j.stageIn("out")
		j.edit("workflow.yaml", "copies: read", "after: delete, settle: 1s")
		j.crash("visible#1", runArgs...)
		j.sweep("out")
		if verdict == "--lost" {
			j.must(os.RemoveAll(j.path("taken")))
		}
		said := j.refused("cannot tell whether it was published", runArgs...)
		j.refused("weir resolve", "audit")
		if left, _ := j.list("in"); len(left) != 1 {
			t.Fatalf("the source is gone")
		}
		j.weir("resolve", regexp.MustCompile(`weir resolve (\d+)`).FindStringSubmatch(said)[1], verdict)
		j.weir(runArgs...)
		j.checkTaken()
	}
}

func TestAnEmptiedStagingFolderIsNoProofOfDelivery(t *testing.T) {
	t.Parallel()
	j := newJob(t, 2000, 1)
	j.crash("committed#1", runArgs...)
	j.must(os.Rename(j.path(".weir/staging"), j.path("away")))
	j.refused("put it back", runArgs...)
	j.must(os.Rename(j.path("away"), j.path(".weir/staging")))
	j.weir(runArgs...)
	j.checkRated()
}
