//go:build cluster

package cluster

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

func TestANumberIsErasedBesideARunThatWatches(t *testing.T) {
	t.Parallel()
	const number = "447700900123"
	j, dir := newJob(t, 1), t.TempDir()
	j.must(os.CopyFS(dir, os.DirFS("../testdata/erase/calls")))
	j.must(os.WriteFile(filepath.Join(dir, "prices.csv"), []byte("plan,price,note\nall,1,none\n"), 0o600))
	j.must(os.CopyFS(j.in, os.DirFS(filepath.Join(dir, "in"))))
	j.must(os.RemoveAll(filepath.Join(dir, "in")))
	j.must(scenario.Age(j.in))
	j.up(nil)
	j.weir("deploy", dir)
	j.weir("start", "calls", "--var", "in="+j.in, "--var", "out="+j.out, "--watch")
	j.await(func() error {
		shares, err := j.Command(t.Context(), "find", "--output", "encode-shares", "--json").Output()
		return unless(err == nil && bytes.Count(shares, []byte("\n")) == 4, "the shares are %s", shares)
	})

	erased := j.weir("erase", number, "--yes")
	if !bytes.Contains(erased, []byte("Kafka's messages")) || !bytes.Contains(erased, []byte("1 archived source")) {
		t.Errorf("the erasure says:\n%s", erased)
	}
	j.weir("aggregates", "flush", "calls")
	for _, args := range [][]string{{"find", "--json"}, {"events"}, {"ecs", "list", "--json"}, {"aggregates", "list"}, {"trace", number}} {
		if shown := j.weir(args...); scenario.Holds(number, shown) {
			t.Errorf("%v shows it:\n%s", args, shown)
		}
	}
	if held, err := scenario.Holders(number, filepath.Join(j.out, "archive")); held != nil || err != nil {
		t.Errorf("%v hold it: %v", held, err)
	}
	totals := j.weir("find", "--output", "encode-totals", "--by", "caller", "--sum", "total", "--csv")
	if !regexp.MustCompile(`\n1447700900123,20,1\n4477009001234,30,1\nerased\w+,130,1\n$`).Match(totals) {
		t.Errorf("the totals are\n%s", totals)
	}
	if again := j.weir("erase", number, "--yes", "--json"); !bytes.HasPrefix(again, []byte(`{"found":{},"left":[]`)) {
		t.Errorf("a second erasure says %s", again)
	}
	j.weir("audit")
}
