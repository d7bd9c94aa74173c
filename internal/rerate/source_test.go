package rerate

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/stream"
)

// failsOnce is a reader that ends after its failure, so that the next takes over.
type failsOnce struct{ failed bool }

func (f *failsOnce) Read([]byte) (int, error) {
	if f.failed {
		return 0, io.EOF
	}
	f.failed = true
	return 0, syscall.EIO
}

func TestAFailureToReadIsNotTakenForAChangedSource(t *testing.T) {
	const earlier, read = "id,n\na,1\n", "b,2\n"
	in := stream.New(strings.NewReader(earlier + read))
	var zipped bytes.Buffer
	compressor := gzip.NewWriter(&zipped)
	_, err := io.CopyN(compressor, in, int64(len(earlier)))
	from := in.Position(nil)
	if _, failure := io.Copy(compressor, in); errors.Join(err, failure, compressor.Close()) != nil {
		t.Fatal("cannot compress")
	}
	to := in.Position(nil)
	audit := &batch.Audit{From: from.Offset, To: to.Offset, Checksum: to.Checksum, Basis: &batch.Basis{From: from}}
	holds := func(parts ...io.Reader) (bool, error) {
		open := func(context.Context) (io.ReadCloser, error) {
			return io.NopCloser(iotest.OneByteReader(io.MultiReader(parts...))), nil
		}
		return candidate{open: open}.holds(t.Context(), audit)
	}

	for form, raw := range map[string][]byte{"plain": []byte(earlier + read), "gzip": zipped.Bytes()} {
		for at := range len(raw) {
			if same, err := holds(bytes.NewReader(raw[:at]), new(failsOnce), bytes.NewReader(raw[at:])); !same && !errors.Is(err, syscall.EIO) {
				t.Errorf("%s, with a failure after %d bytes, counts as changed: %v", form, at, err)
			}
			if same, err := holds(bytes.NewReader(raw[:at])); err != nil || same && at < len(raw)/2 {
				t.Errorf("%s, cut after %d bytes: got %v and %v", form, at, same, err)
			}
		}
	}
}
