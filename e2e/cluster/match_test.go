//go:build cluster

package cluster

import (
	"bytes"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

func TestAMatchOnTwoProcessorsDespiteAKill(t *testing.T) {
	t.Parallel()
	j, c := newJob(t, 1), scenario.NewMatchCase(2)
	dir := t.TempDir()
	j.must(c.Write(dir))
	j.up(map[string]int{"processor": 2})
	j.awaitEvenGroup(3)
	j.weir("deploy", dir)
	for file := range scenario.MatchFiles {
		j.must(c.Feed(j.in, file))
		if file%4 == 3 {
			j.weir("start", "check", "--var", "in="+j.in, "--var", "out="+j.out, "--wait")
		}
	}
	if open := j.weir("aggregates", "list"); !bytes.Contains(open, []byte(" of theirs, from ")) {
		t.Errorf("the records that wait are not listed:\n%s", open)
	}

	for _, processor := range j.Replicas("processor") {
		j.must(processor.Stop())
	}
	crashing := j.add("processor", "CRASH_AT=committed#1")
	flush := j.Command(t.Context(), "aggregates", "flush", "check")
	j.must(flush.Start())
	j.awaitCrash(crashing)
	j.add("processor")
	j.add("processor")
	j.must(flush.Wait())
	j.must(c.Check(j.out))
	j.weir("audit")
}
