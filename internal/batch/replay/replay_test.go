package replay_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/replay"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/udr"
)

func encode(t testing.TB, entry batch.Entry, content string) []byte {
	header, err := replay.Header(entry)
	if err != nil {
		t.Fatal(err)
	}
	return append(header, content...)
}

func TestEntriesComeBackWithTheirContent(t *testing.T) {
	contents := []string{"{}\nlooks like a header\n", "", "\x00\xff"}
	var entries []batch.Entry
	var source []byte
	for i, content := range contents {
		entries = append(entries, batch.Entry{
			Kind: batch.RawEntry, Agent: "decode", Time: time.Unix(1e9, 5).UTC(), Size: int64(len(content)),
			Source: "calls\n.csv", Line: int64(i), Offset: 1 << 60, Resume: []byte{0xff},
			// This makes a header longer than one read.
			Errors: []udr.ErrorCode{{Code: "BAD", Message: strings.Repeat("why\n", 10_000)}},
		})
		source = append(source, encode(t, entries[i], content)...)
	}
	in := stream.New(bytes.NewReader(source))
	for i, want := range entries {
		entry, rest, err := replay.Next(in)
		content, _ := io.ReadAll(rest)
		if err != nil || !reflect.DeepEqual(entry, want) || string(content) != contents[i] {
			t.Fatalf("entry %d is another, with %q: %v", i, content, err)
		}
	}
	if _, _, err := replay.Next(in); !errors.Is(err, io.EOF) {
		t.Errorf("after the last: %v", err)
	}
}

func TestDamageDoesNotPassForTheEnd(t *testing.T) {
	for want, source := range map[string]io.Reader{
		"unexpected EOF":                   strings.NewReader(`{"kind":"ra`),
		"the entry at offset 0 is damaged": strings.NewReader("nonsense\n"),
		"the disk is gone":                 iotest.ErrReader(errors.New("the disk is gone")),
	} {
		if _, _, err := replay.Next(stream.New(source)); errors.Is(err, io.EOF) || !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzNext(f *testing.F) {
	f.Add(encode(f, batch.Entry{Kind: batch.RecordEntry, Size: 3}, "abc"))
	f.Add([]byte("{\"size\":-1}\n{}\n{"))
	f.Fuzz(func(t *testing.T, source []byte) {
		for in := stream.New(bytes.NewReader(source)); ; {
			before := in.Offset()
			_, content, err := replay.Next(in)
			if errors.Is(err, io.EOF) && before != int64(len(source)) {
				t.Fatalf("ended at %d of %d bytes", before, len(source))
			} else if err != nil {
				return
			}
			if in.Offset() <= before || source[in.Offset()-1] != '\n' {
				t.Fatalf("the header at %d ends at %d", before, in.Offset())
			}
			_, _ = io.Copy(io.Discard, content) // a short content ends the next turn
		}
	})
}
