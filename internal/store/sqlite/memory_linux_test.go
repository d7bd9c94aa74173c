package sqlite_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/pkg/agent"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// peakKiB asks the kernel, since SQLite's memory is not in Go's heap.
func peakKiB(t *testing.T) int {
	status, err := os.ReadFile("/proc/self/status")
	must(t, err)
	peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	must(t, err)
	return peak
}

func TestLong_FinalisingManyEntriesTakesNoMemoryForEach(t *testing.T) {
	const entries, mostKiB = 60_000, 24 << 10
	opened, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	must(t, err)
	defer opened.Close()
	attempt := agent.Attempt{TxnID: 7, Number: 1}
	must(t, opened.DB().Exec(t.Context(), `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
		INSERT OR FAIL INTO entries (txn, attempt, number, state, parts, workflow, context, run, time, kind, agent, tries, start, entry)
		SELECT 7, 1, i, 'staged', 1, 'calls', 'default', 1, 0, 'record', 'decode', 0, i, hex(zeroblob(400)) FROM n`, entries))

	before := peakKiB(t)
	whole, err := opened.FinaliseEntries(t.Context(), attempt)
	must(t, err)
	if grown := peakKiB(t) - before; grown > mostKiB {
		t.Errorf("memory has grown by %d KiB", grown)
	}
	open, err := opened.CountEntries(t.Context(), store.Filter{})
	must(t, err)
	if whole != entries || len(open) != 1 || open[0].Entries != entries {
		t.Errorf("%d entries are whole, and open are %+v", whole, open)
	}
}
