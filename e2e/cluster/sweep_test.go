//go:build cluster

package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOutputThatIsSweptAfterItsCommitIsWrittenAgainByAnotherProcessor(t *testing.T) {
	t.Parallel()
	j := newJob(t, 2)
	j.up(nil)
	j.start("--watch")
	j.must(j.Replicas("processor")[0].Stop())
	doomed := j.add("processor", "CRASH_AT=committed#1")
	j.feed(1)
	j.awaitCrash(doomed)

	staged, err := filepath.Glob(filepath.Join(j.staging(), ".weir-*.tmp"))
	j.must(err)
	if len(staged) != 1 {
		t.Fatalf("expected one staged file, but found %v", staged)
	}
	j.must(os.Remove(staged[0]))

	j.add("processor")
	j.finish()
	if alerts := string(j.weir("events", "--type", "alert")); !strings.Contains(alerts, "has been made again") {
		t.Errorf("the alerts are: %s", alerts)
	}
}
