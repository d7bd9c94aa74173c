package held_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"

	"github.com/weir/weir/internal/held"
	"github.com/weir/weir/internal/stream"
)

func TestChunksBackToBackAreOneRunOfItems(t *testing.T) {
	want := []held.Item{
		{Kind: held.State, Records: 1 << 40, Key: "a\x00é", Data: bytes.Repeat([]byte{0xff}, 100_000)},
		{Line: 7, Offset: 99, Data: []byte{}},
	}
	var got []held.Item
	for item, err := range held.Items(append(held.Compress(held.Append(nil, want[0])), held.Compress(held.Append(nil, want[1]))...)) {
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
	if got := held.Append(nil, held.Item{Kind: held.Partial, Records: 2, Line: 3, Offset: 4, TraceKey: 5, Key: "k", Data: []byte("da")}); string(got) != want {
		t.Errorf("got %q", got)
	}
}

func FuzzNext(f *testing.F) {
	f.Add(held.Append(nil, held.Item{Key: "key", Data: []byte("data")}))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 1})
	f.Fuzz(func(t *testing.T, items []byte) {
		in := stream.New(bytes.NewReader(items))
		var err error
		for err == nil {
			_, err = held.Next(in)
		}
		if errors.Is(err, io.EOF) != (in.Offset() == int64(len(items))) {
			t.Errorf("ended at %d of %d bytes with %v", in.Offset(), len(items), err)
		}
	})
}
