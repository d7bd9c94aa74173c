package compression_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/compression"
)

func TestOpenReadsPlainAndCompressedAlike(t *testing.T) {
	for _, want := range []string{"", "a", "id,n\na,1\n"} {
		var packed bytes.Buffer
		compressor := gzip.NewWriter(&packed)
		if _, err := io.WriteString(compressor, want); errors.Join(err, compressor.Close()) != nil {
			t.Fatal("cannot compress")
		}
		for _, raw := range []io.Reader{strings.NewReader(want), &packed} {
			if got, err := io.ReadAll(compression.Open(raw)); err != nil || string(got) != want {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
		}
	}
}

// The body of a request that is cut off also fails once, and then ends as if it were whole.
func TestOpenKeepsAnErrorThatComesOnlyOnce(t *testing.T) {
	cutOff := iotest.TimeoutReader(strings.NewReader("id"))
	if got, err := io.ReadAll(compression.Open(cutOff)); !errors.Is(err, iotest.ErrTimeout) {
		t.Errorf("got %q and %v", got, err)
	}
}
