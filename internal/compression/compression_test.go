package compression_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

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

// compressed returns some lines in each compressed form.
func compressed(t *testing.T) map[string][]byte {
	const content = "id,n\na,1\nb,2\n"
	var zipped, zstandard bytes.Buffer
	encoder, err := zstd.NewWriter(&zstandard)
	for _, compressor := range []io.WriteCloser{gzip.NewWriter(&zipped), encoder} {
		_, failure := io.WriteString(compressor, content)
		err = errors.Join(err, failure, compressor.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{"gzip": zipped.Bytes(), "zstd": zstandard.Bytes()}
}

func TestAFailureToReadIsNeitherDamageNorTheEnd(t *testing.T) {
	for method, raw := range compressed(t) {
		for _, failure := range []error{syscall.EIO, io.ErrUnexpectedEOF} { // the second is that of a request which is cut off
			for at := range len(raw) + 1 {
				_, err := io.ReadAll(compression.NewReader(method, io.MultiReader(bytes.NewReader(raw[:at]), iotest.ErrReader(failure))))
				if !errors.Is(err, failure) || errors.Is(err, compression.ErrDamaged) {
					t.Errorf("%s with %q after %d bytes: got %v", method, failure, at, err)
				}
			}
		}
	}
}

func TestDataThatIsCutShortIsDamaged(t *testing.T) {
	for method, raw := range compressed(t) {
		for at := compression.MagicSize; at < len(raw); at++ {
			if _, err := io.ReadAll(compression.NewReader(method, bytes.NewReader(raw[:at]))); !errors.Is(err, compression.ErrDamaged) {
				t.Errorf("%s of %d bytes: got %v", method, at, err)
			}
		}
	}
}
