//go:build cluster

package cluster

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const countedWorkflow = `name: counted
vars: { in: in, out: out }
types:
  Call: { file: int, seq: int }
agents:
  - disk: { dir: "${in}", sequence: '_(\d+)', renamed_when_complete: true }
  - decode: { format: csv, type: Call }
  - sequence: { number: seq, wrap: 999 }
  - encode: csv
  - write: { dir: "${out}" }
`

func TestGapsAreNamedOnceOnTwoProcessorsDespiteAKill(t *testing.T) {
	t.Parallel()
	j := newJob(t, 1)
	dir := t.TempDir()
	j.must(os.WriteFile(filepath.Join(dir, "workflow.yaml"), []byte(countedWorkflow), 0o600))
	j.must(os.RemoveAll(j.in))
	j.must(os.MkdirAll(j.in, 0o700))
	send := func(file int) {
		content := []byte("file,seq\n")
		for i := range 100 {
			content = fmt.Appendf(content, "%d,%d\n", file, (100*file+i)%1000)
		}
		j.must(os.WriteFile(filepath.Join(j.in, fmt.Sprintf("lon_%03d.csv", file)), content, 0o600))
	}
	for file := 1; file <= 24; file++ {
		if file != 22 {
			send(file)
		}
	}
	j.up(map[string]int{"processor": 1, "ecs": 2})
	j.add("processor", "CRASH_AT=committed#2")
	j.weir("deploy", dir)
	start := []string{"start", "counted", "--var", "in=" + j.in, "--var", "out=" + j.out, "--wait"}
	j.weir(start...)
	said, err := j.Command(t.Context(), "audit").CombinedOutput()
	if err == nil || !bytes.Contains(said, []byte("lon_022.csv is a gap")) || !bytes.Contains(said, []byte("sequence:200..299 is a gap")) {
		t.Errorf("the audit ends with %v:\n%s", err, said)
	}

	send(22)
	j.weir(start...)
	j.weir("audit")
	if alerts := j.weir("events", "--type", "alert"); bytes.Count(alerts, []byte("is a gap")) != 2 {
		t.Errorf("want one alert for the file and one for its records:\n%s", alerts)
	}
}
