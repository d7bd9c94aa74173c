package pickup

import (
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/record/compression"
)

// A file with a wrong fingerprint would pass for a new one, and be delivered again.
func TestAFileThatCannotBeReadGetsNoFingerprint(t *testing.T) {
	const gzipStart = "\x1f\x8b\x08"
	for _, method := range []string{"", "gzip"} {
		failing := io.MultiReader(strings.NewReader(gzipStart), iotest.ErrReader(syscall.EIO))
		if _, err := Take(compression.NewReader(method, failing)); !errors.Is(err, syscall.EIO) {
			t.Errorf("with the compression %q: got %v", method, err)
		}
	}
	if _, err := Take(compression.NewReader("gzip", strings.NewReader(gzipStart))); err != nil {
		t.Errorf("damage is for the batch to meet, but got %v", err)
	}
}
