package keyed_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"testing"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/state/keyed"
)

func TestADeferredRecordComesBackAsItWas(t *testing.T) {
	want := batch.Entry{Kind: batch.DeferredEntry, Agent: "dedupe", Keys: []string{"00ff"}, Source: "a b\n.csv", Line: 3, Offset: 1 << 40, TraceKey: 1<<64 - 1}
	const record = "\n \x00\xff"
	in := stream.New(bytes.NewReader(keyed.Append(nil, keyed.DeferredItem(want, []byte(record)))))
	entry, rest, err := keyed.NextDeferred(in)
	if err != nil {
		t.Fatal(err)
	}
	if content, _ := io.ReadAll(rest); !reflect.DeepEqual(entry, want) || string(content) != record {
		t.Errorf("got %+v with %q", entry, content)
	}
	if _, _, err := keyed.NextDeferred(in); !errors.Is(err, io.EOF) {
		t.Errorf("after the last: %v", err)
	}
}

func TestTheKeysOfAPartitionStayThere(t *testing.T) {
	var got []int
	for _, key := range []string{"a", "b", "c", "447700900123 2026-11"} {
		got = append(got, keyed.PartitionOf(key, 16))
	}
	if want := "[15 15 11 5]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func FuzzNextDeferred(f *testing.F) {
	f.Add(keyed.Append(nil, keyed.DeferredItem(batch.Entry{Agent: "dedupe"}, []byte("record"))))
	f.Fuzz(func(t *testing.T, source []byte) {
		in := stream.New(bytes.NewReader(source))
		if entry, _, err := keyed.NextDeferred(in); err == nil && (entry.Kind != batch.DeferredEntry || in.Offset() == 0) {
			t.Errorf("got %+v after %d bytes", entry, in.Offset())
		}
	})
}
