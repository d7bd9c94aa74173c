//go:build cluster

package cluster

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/deploy/local"
)

var largeMB = flag.Int("large", 16, "the size of the large file, in MB")

// A limit on the size of files stands in for a full disk, since it needs no privilege.
func TestAFullOutputDiskIsWaitedOut(t *testing.T) {
	t.Parallel()
	const files = 2 * filesPerFault
	j := newJob(t, files)
	// This output is larger than a spooled shipment, so that the limit falls on it.
	j.edit("workflow.yaml", "window: 30d }", "window: 30d }\n    routes: [script, copy]")
	j.edit("workflow.yaml", `  - write: { dir: "${out}" }`, `  - write: { dir: "${out}" }`+"\n  - {encode: jsonl, name: copy}\n  - {write: \"${out}\", name: archive}")
	j.up(nil)
	run := j.start("--watch")
	j.feed(filesPerFault)
	j.awaitIdle()
	limit := func(bytes uint64) {
		j.must(unix.Prlimit(j.Replicas("processor")[0].PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(uint64(*records / files * 150))
	j.feed(filesPerFault)
	j.awaitMessage(run.ID, "file too large")
	limit(unix.RLIM_INFINITY)
	j.resume("a full output disk")
	j.expected.Out += j.expected.Out + j.expected.Errors // the copies
	j.check(false)
	j.await(func() error { return unless(j.run("status", fmt.Sprint(run.ID)).Message == "", "the message stays") })
}

// With -large 2000 this logs the memory that docs/reference/performance.md reports.
func TestALargeFileGoesToECSWholeAndComesBack(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	calls, err := os.ReadFile(j.unfed[0])
	j.must(err)
	file, err := os.Create(j.unfed[0])
	j.must(err)
	copies, out := *largeMB*1e6/len(calls)+1, bufio.NewWriter(file)
	for range copies {
		_, _ = out.Write(calls)
	}
	j.must(out.Flush())
	j.must(file.Close())
	j.expected.Duplicates += (copies - 1) * (j.expected.In - j.expected.Filtered)
	j.expected.In, j.expected.Filtered = copies*j.expected.In, copies*j.expected.Filtered

	cancel := "func endBatch() { cancelBatch(\"the trailer is wrong\") }\n\n"
	j.edit("rate.weir", "func consume(", cancel+"func consume(")
	j.edit("workflow.yaml", "copies: read", "after: delete, renamed_when_complete: true")
	j.up(nil)
	j.feed(1)
	if run := j.start("--wait"); run.Cancelled != 1 || run.In != 0 {
		t.Fatalf("the run is %+v", run)
	}
	if left, _ := filepath.Glob(filepath.Join(j.DataDir, "*", "*.csv")); len(left) > 0 {
		t.Fatalf("only ECS should have the batch, but there is %v", left)
	}
	j.edit("rate.weir", cancel, "")
	j.weir("deploy", j.dir)
	j.weir("ecs", "replay", "--code", "CANCELLED")
	j.check(false)

	for _, service := range j.Replicas(local.Services...) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", service.PID()))
		j.must(err)
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		t.Logf("%s: a peak of %s kB", service.Name, strings.Fields(peak)[0])
	}
}
