package replay_test

import (
	"bytes"
	"encoding/json"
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
		entry, rest, err := new(replay.Reader).Next(in)
		content, _ := io.ReadAll(rest)
		if err != nil || !reflect.DeepEqual(entry, want) || string(content) != contents[i] {
			t.Fatalf("entry %d is another, with %q: %v", i, content, err)
		}
	}
	if _, _, err := new(replay.Reader).Next(in); !errors.Is(err, io.EOF) {
		t.Errorf("after the last: %v", err)
	}
}

func TestDamageDoesNotPassForTheEnd(t *testing.T) {
	for want, source := range map[string]io.Reader{
		"unexpected EOF":                   strings.NewReader(`{"kind":"ra`),
		"the entry at offset 0 is damaged": strings.NewReader("nonsense\n"),
		"the disk is gone":                 iotest.ErrReader(errors.New("the disk is gone")),
	} {
		if _, _, err := new(replay.Reader).Next(stream.New(source)); errors.Is(err, io.EOF) || !strings.HasPrefix(fmt.Sprint(err), want) {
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
			_, content, err := new(replay.Reader).Next(in)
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

// FuzzHeadersThatAreAlike holds the quick way to encoding/json, in both directions.
func FuzzHeadersThatAreAlike(f *testing.F) {
	f.Add("in/a.csv", "no rate", int64(7), uint64(0), 0, "")
	f.Add(`"line":0,"offset":0,"size":0`, "\"<é\xff\\", int64(-1), uint64(1<<63), 0, "")
	f.Add("a", "", int64(0), uint64(3), 0, "")
	f.Add("a", "m", int64(5), uint64(3), 12, "0")
	f.Fuzz(func(t *testing.T, source, message string, line int64, key uint64, fromEnd int, damage string) {
		first := batch.Entry{Kind: batch.RecordEntry, Time: time.Unix(1e9, 5).UTC(), Source: source, Errors: []udr.ErrorCode{{Code: source, Message: "first"}}, Tries: 1}
		second := first
		second.Errors = []udr.ErrorCode{{Code: source, Message: message}}
		second.Line = line
		second.Offset = line / 2
		second.TraceKey = key
		var writer replay.Writer
		start, _ := writer.AppendHeader(nil, &first)
		header, err := writer.AppendHeader(nil, &second)
		if want := encode(t, second, ""); err != nil || !bytes.Equal(header, want) {
			t.Fatalf("wrote %s, want %s: %v", header, want, err)
		}

		at := max(len(header)-1-max(fromEnd, 0), 0)
		text := string(header[:at]) + strings.ReplaceAll(damage, "\n", "") + string(header[at:])
		var reader replay.Reader
		in := stream.New(strings.NewReader(string(start) + text))
		_, _, _ = reader.Next(in)
		got, _, err := reader.Next(in)
		var want batch.Entry
		if wantErr := json.Unmarshal([]byte(text), &want); (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("read %+v, %v; want %+v, %v", got, err, want, wantErr)
		}
	})
}
