package keyed_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"

	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/state/keyed"
)

func TestChunksBackToBackAreOneRunOfItems(t *testing.T) {
	want := []keyed.Item{
		{Kind: keyed.State, Records: 1 << 40, Key: "a\x00é", Data: bytes.Repeat([]byte{0xff}, 100_000)},
		{Line: 7, Offset: 99, Data: []byte{}},
	}
	var got []keyed.Item
	for item, err := range keyed.Items(append(keyed.Compress(keyed.Append(nil, want[0])), keyed.Compress(keyed.Append(nil, want[1]))...)) {
		got = append(got, item)
		if err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %.80v", got)
	}
}

func TestTheStoredFormStaysAsItIs(t *testing.T) {
	const want = "\x00\x00\x00\x09\x02\x04\x06\x08\x0a\x02kda"
	if got := keyed.Append(nil, keyed.Item{Kind: keyed.Partial, Records: 2, Line: 3, Offset: 4, TraceKey: 5, Key: "k", Data: []byte("da")}); string(got) != want {
		t.Errorf("got %q", got)
	}
}

func FuzzNext(f *testing.F) {
	f.Add(keyed.Append(nil, keyed.Item{Key: "key", Data: []byte("data")}))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 1})
	f.Fuzz(func(t *testing.T, items []byte) {
		in := stream.New(bytes.NewReader(items))
		var err error
		for err == nil {
			_, err = keyed.Next(in)
		}
		if errors.Is(err, io.EOF) != (in.Offset() == int64(len(items))) {
			t.Errorf("ended at %d of %d bytes with %v", in.Offset(), len(items), err)
		}
	})
}
