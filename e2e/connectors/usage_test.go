//go:build cluster

package connectors

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/infra/crashpoint"
)

func TestUsageIsCompactedOntoS3AndShowsThereOnlyOnceItCounts(t *testing.T) {
	t.Parallel()
	const day = "usage/test/default/encode/day=__HIVE_DEFAULT_PARTITION__"
	s := newSite(t)
	r := s.onS3()
	s.setUp("", "disk: in", "decode: {format: jsonl, type: Row}", "encode: jsonl", "write: out")
	s.write("system.yaml", fmt.Sprintf("connections:\n  it: %s\nusage: {connection: it, dir: %s/usage}\n", r.profile, r.dir))
	s.write("in/a.jsonl", asLines(s.newRows(100)))
	s.weir("run", ".")

	check := func(visible, hidden int) {
		t.Helper()
		for name := range r.files(day) {
			if strings.HasSuffix(name, ".parquet") && !strings.HasPrefix(name, ".") {
				visible--
			} else {
				hidden--
			}
		}
		if visible != 0 || hidden != 0 {
			t.Errorf("the bucket has %v", slices.Collect(maps.Keys(r.files(day))))
		}
		s.checkSaid(s.weir("find", "--sum", "n", "--csv"), "5050,100\n")
	}
	s.exits(-1, s.start(crashpoint.Compacted, "prune"))
	check(0, 1)
	s.weir("prune")
	check(1, 0)
	s.checkSaid(s.weir("find", "--where", "id=r0042", "--json"), `"n":42,`)
}
