package ecs

import (
	"testing"

	"github.com/weir/weir/internal/batch"
)

func TestADownloadIsNamedForHowItIsPacked(t *testing.T) {
	for _, c := range []struct{ source, method, want string }{
		{"/in/a.csv", "utf-16", "a.csv"},
		{"/in/a.csv.gz", "gzip", "a.csv.gz"},
		{"/in/a.xlsx", "gzip", "a.xlsx.gz"},
	} {
		if got := FileName(batch.Entry{Source: c.source, Batch: &batch.Cancelled{Compression: c.method}}); got != c.want {
			t.Errorf("%s as %s is named %s", c.source, c.method, got)
		}
	}
}
