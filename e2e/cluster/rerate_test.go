//go:build cluster

package cluster

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/e2e/scenario"
)

func TestCorrectionsInACluster(t *testing.T) {
	t.Parallel()
	scenario.Run(t, "corrections", scripted{newJob(t, 1)}, clientDir)
}

func TestAFolderOfNoticesInACluster(t *testing.T) {
	t.Parallel()
	scenario.Run(t, "notices", scripted{newJob(t, 1)}, clientDir)
}

func TestARerateComesToAFreshRunDespiteKills(t *testing.T) {
	t.Parallel()
	j := newJob(t, filesPerFault)
	billed := func(dir string) *workload.Billed {
		billed, err := workload.ReadBilled(dir)
		j.must(err)
		return billed
	}
	j.must(workload.RaiseRates(j.dir))
	j.up(nil)
	j.feed(filesPerFault)
	j.start("--wait")
	raised := "rates=" + j.path(workload.RaisedRates)
	j.weir("run", j.dir, "--var", "in="+j.in, "--var", raised, "--var", "out="+j.path("fresh"), "--data", j.path("data"))
	first, fresh := billed(j.out), billed(j.path("fresh"))

	j.must(j.Replicas("processor")[0].Stop())
	j.must(j.Replicas("collector")[0].Stop())
	processor, collector := j.add("processor", "CRASH_AT=committed#2"), j.add("collector", "CRASH_AT=disposed#3")
	rerate := j.Command(t.Context(), "rerate", j.dir, "--var", raised)
	j.must(rerate.Start())
	j.awaitCrash(processor)
	j.add("processor")
	j.awaitCrash(collector)
	j.add("collector")
	j.add("collector")
	j.must(rerate.Wait())
	corrected := billed(j.out)
	j.must(corrected.CheckCorrected(first, fresh))

	j.weir("rerate", "rate-calls", "--var", "rates="+j.path("rates.csv"))
	j.must(billed(j.out).CheckCorrected(corrected, first))
	j.weir("audit")

	// Two corrections have brought each call back to its first charge.
	expected, err := os.ReadFile(j.path("expected.csv"))
	j.must(err)
	j.must(scenario.CheckSums(string(j.weir(scenario.FindSums...)), slices.Collect(strings.Lines(string(expected)))[1:]))
}

func TestAllowancesAndMetersOnTwoProcessorsDespiteKills(t *testing.T) {
	t.Parallel()
	j, c := newJob(t, 1), scenario.NewPlanCase(4)
	dir := t.TempDir()
	j.must(c.Write(dir, c.Wrong))
	j.up(map[string]int{"processor": 2})
	j.awaitEvenGroup(3)
	start := func(from, to int) *exec.Cmd {
		for file := from; file < to; file++ {
			j.must(c.Feed(j.in, file))
		}
		j.weir("deploy", dir)
		command := j.Command(t.Context(), "start", "plans", "--var", "in="+j.in, "--var", "out="+j.out, "--wait")
		j.must(command.Start())
		return command
	}
	half := len(c.Files) / 2
	j.must(start(0, half).Wait())

	j.must(c.Write(dir, c.Right))
	j.weir("deploy", dir)
	for _, processor := range j.Replicas("processor") {
		j.must(processor.Stop())
	}
	crashing := j.add("processor", "CRASH_AT=committed#2")
	rerate := j.Command(t.Context(), "rerate", "plans")
	j.must(rerate.Start())
	j.awaitCrash(crashing)
	j.add("processor")
	j.add("processor")
	j.must(rerate.Wait())

	j.must(start(half, len(c.Files)).Wait())
	j.must(c.Check(j.out, true))
	j.weir("audit")
	if open := j.weir("aggregates", "list", "--key", "s 5"); !bytes.Contains(open, []byte(" remaining=")) {
		t.Errorf("the allowance is not listed:\n%s", open)
	}
}
