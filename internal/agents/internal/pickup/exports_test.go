package pickup

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

// avroFile is the content of one, and its mark once all of that has committed.
type avroFile struct {
	Fingerprint
	mark    agent.Mark
	content []byte
}

func (f *avroFile) Committed() *agent.Mark { return &f.mark }

func (f *avroFile) open() (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(f.content)), nil
}

// export holds the numbers before count, and then any others.
func export(t *testing.T, marker string, count int64, others ...int64) *avroFile {
	t.Helper()
	sync := strings.Repeat(marker, avro.SyncSize)
	f := &avroFile{content: avro.Header{Schema: `"long"`, Codec: "null", Sync: sync}.Append(nil)}
	for n := range count {
		f.content = avro.AppendBlock(f.content, 1, binary.AppendVarint(nil, n), sync)
	}
	for _, n := range others {
		f.content = avro.AppendBlock(f.content, 1, binary.AppendVarint(nil, n), sync)
	}
	var err error
	if f.Fingerprint, err = TakeAll("avro", bytes.NewReader(f.content)); err != nil {
		t.Fatal(err)
	}
	in := stream.New(bytes.NewReader(f.content))
	if err := in.Skip(); err != nil {
		t.Fatal(err)
	}
	f.mark.Position = in.Position(nil)
	return f
}

func matchOf(t *testing.T, f, known *avroFile) Match[*avroFile] {
	t.Helper()
	var m Memory[*avroFile]
	m.Add(known)
	match, err := m.Match(f.Fingerprint, f.open, func(*avroFile) bool { return false })
	if err != nil {
		t.Fatal(err)
	}
	return match
}

func TestAnotherExportOfAvroRecordsIsKnown(t *testing.T) {
	for _, count := range []int64{3, 2000} {
		known := export(t, "a", count)
		again := export(t, "b", count)
		if match := matchOf(t, again, known); match.Repeats != known {
			t.Errorf("%d records: a copy is not known", count)
		}
		if match := matchOf(t, export(t, "b", count-1, -1, -2), known); match.Starts != nil {
			t.Errorf("%d records: a file with another last one passes for a copy", count)
		}

		longer := export(t, "b", count+5)
		match := matchOf(t, longer, known)
		if len(match.Starts) != 1 || match.Repeats != nil {
			t.Fatalf("%d records: a cumulative export gives %+v", count, match)
		}
		from := match.Own(known.mark.Position)
		end, err := stream.After(from, bytes.NewReader(longer.content[from.Offset:]))
		if from.Checksum != again.mark.Position.Checksum || end.Checksum != longer.mark.Position.Checksum || err != nil {
			t.Errorf("%d records: the checksums are not those of the new file: %v", count, err)
		}
	}
}

func TestAMarkWithNoExportStillKnowsItsFile(t *testing.T) {
	known := export(t, "a", 2000)
	known.Export = nil
	if match := matchOf(t, export(t, "a", 2000), known); match.Repeats != known {
		t.Errorf("got %+v", match)
	}
}

func TestAShorterExportOverlaps(t *testing.T) {
	var m Memory[*avroFile]
	m.Add(export(t, "a", 2000))
	piece := export(t, "b", 1500)
	overlap, err := m.Overlap(Candidate[*avroFile]{Fingerprint: piece.Fingerprint, Open: piece.open, Reopen: (*avroFile).open})
	if !overlap.Whole || overlap.Size != int64(len(piece.content)) || err != nil {
		t.Errorf("got %d bytes, %v", overlap.Size, err)
	}
}

func TestExportsThatComeTogetherTakeTurns(t *testing.T) {
	var offers []*Offer
	for _, f := range []*avroFile{export(t, "a", 3), export(t, "b", 5)} {
		offers = append(offers, NewOffer(agent.Source{Size: int64(len(f.content))}, f.Fingerprint, f.open))
	}
	var scan agent.Scan
	if err := Queue(&scan, offers, time.Time{}); len(scan.Ready) != 1 || len(scan.Waiting) != 1 || err != nil {
		t.Errorf("got %+v, %v", scan, err)
	}
}
