package sqlstore

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/udr"
)

func FuzzPack(f *testing.F) {
	members := []member{{entry: &batch.Entry{Errors: []udr.ErrorCode{{Code: "X"}}}, data: []byte("head a")}, {entry: new(batch.Entry)}}
	f.Add(encodeDescriptions(members), encodeContents(members))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		_, _ = decodeDescriptions(s2.Encode(nil, a), 2) // it must not panic
		_, _ = decodeContents(s2.Encode(nil, b), 2)

		stored := newPack([]member{{entry: &batch.Entry{Resume: b}, data: a}, {entry: new(batch.Entry), data: b}})
		described, err := decodeDescriptions(stored.descriptions, 2)
		if err != nil || !bytes.Equal(described[0].resume, b) {
			t.Errorf("the description is another: %v", err)
		}
		data, err := decodeContents(stored.contents, 2)
		if err != nil || data.of(0) == nil || !bytes.Equal(data.of(0), a) || !bytes.Equal(data.of(1), b) {
			t.Errorf("the contents are others: %v", err)
		}
	})
}
