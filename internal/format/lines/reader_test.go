package lines_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

// decoder is the simplest format that is built on the package.
func decoder(t *testing.T, skipLines int) format.Decoder {
	t.Helper()
	return formattest.NewDecoder(t, jsonl.Format, nil, format.ReadOptions{SkipLines: skipLines})
}

func TestTheLimitIsExact(t *testing.T) {
	longest := "{}" + strings.Repeat(" ", lines.MaxRecord-2)
	got := formattest.Read(decoder(t, 0), longest+"\n"+longest+" \n"+longest)
	formattest.Expect(t, got, "1: Object{}", "2: TOO_LONG: the line is longer than the limit of 1 MiB", "3: Object{}")
	if got[1].Bytes != longest+" \n" {
		t.Errorf("kept %d bytes of %d", len(got[1].Bytes), len(longest)+2)
	}
	formattest.Expect(t, formattest.Replay(decoder(t, 0), got[1]), "2: TOO_LONG: …")
}

// widest notes the longest window that a stream has had.
type widest struct {
	agent.Stream
	window int
}

func (w *widest) Fill() error {
	err := w.Stream.Fill()
	w.window = max(w.window, len(w.Window()))
	return err
}

func TestAnOverlongLineIsNotHeldInMemory(t *testing.T) {
	const size = 16 * lines.MaxRecord
	in := &widest{Stream: stream.New(strings.NewReader(strings.Repeat("x", size) + "\nnext"))}
	reader := lines.NewReader(in, 0, lines.State{})
	_, err := reader.Next()
	bad, is := errors.AsType[*agent.BadRecord](err)
	if !is {
		t.Fatalf("got %v, want a bad record", err)
	}
	if kept, err := io.Copy(io.Discard, bad.Bytes); kept != size+1 || err != nil || in.window > 3*lines.MaxRecord {
		t.Errorf("kept %d bytes, %v, in a window of %d", kept, err, in.window)
	}
	if next, err := reader.Next(); next != "next" || err != nil {
		t.Errorf("then got %q, %v", next, err)
	}
}

func TestOverlongLinesBeyondTheLimitFailTheSource(t *testing.T) {
	for _, source := range []string{strings.Repeat("x", 30<<20), strings.Repeat(strings.Repeat("x", 3<<20)+"\n", 10)} {
		got := formattest.Read(decoder(t, 0), source)
		kept := 0
		for _, outcome := range got {
			kept += len(outcome.Bytes)
		}
		formattest.Expect(t, got[len(got)-1:], "failed: …more than the limit of 20 MiB…")
		if kept > 21<<20 {
			t.Errorf("kept %d bytes", kept)
		}
	}
}

func TestAHoleOfAnySizeIsPassedOver(t *testing.T) {
	formattest.Expect(t, formattest.Read(decoder(t, 0), strings.Repeat("\x00", 30<<20)+`{"a":1}`), "1: Object{a: 1}")
}

func TestTheLateEndOfAnOverlongLineIsNoRecord(t *testing.T) {
	start := strings.Repeat("x", lines.MaxRecord+5)
	got := formattest.ReadGrowing(t, decoder(t, 0), start+`{"a":1}`+"\n"+`{"b":2}`, len(start))
	formattest.Expect(t, got, "1: TOO_LONG: …", "1: TOO_LONG: …", "2: Object{b: 2}")
	formattest.Expect(t, formattest.Replay(decoder(t, 0), got[1]), "1: TOO_LONG: …")
}

func TestAnOverlongTitleIsSkippedWhole(t *testing.T) {
	formattest.Expect(t, formattest.Read(decoder(t, 1), strings.Repeat("x", 3*lines.MaxRecord)+"\n{}"), "2: Object{}")
}

func TestAnIncompleteLineWaitsWhileTheSourceGrows(t *testing.T) {
	for source, consumed := range map[string]int64{"\xef\xbb": 0, "\n\r\nhalf": 3, "half\r": 0} {
		in, _, _ := stream.Resume(strings.NewReader(source), agent.Position{}, true)
		if _, err := lines.NewReader(in, 0, lines.State{}).Next(); !errors.Is(err, io.EOF) || in.Offset() != consumed {
			t.Errorf("%q: got %v at offset %d, want EOF at %d", source, err, in.Offset(), consumed)
		}
	}
}

func TestALineThatAReadErrorCutsShortIsNotTaken(t *testing.T) {
	in := stream.New(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if line, err := lines.NewReader(in, 0, lines.State{}).Next(); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", line, err)
	}
}

func TestAFileWithCRAloneIsNotSkippedAsATitle(t *testing.T) {
	formattest.Expect(t, formattest.Read(decoder(t, 1), "title\r{}\r{}\r"), "failed: line 1: the lines end in CR alone…")
}
