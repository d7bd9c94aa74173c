package message_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/record/message"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// outcomes returns each record's value or each fault, and how many bytes were kept as bad.
func outcomes(frames []byte) (all []string, bad int) {
	typ := formattest.Must(udr.RecordType("T", udr.Field{Name: "n", Type: udr.IntType}))
	decoder := formattest.Must(jsonl.Format.NewDecoder(typ, format.ReadOptions{Unrelated: true}))
	reader := message.NewReader(stream.New(bytes.NewReader(frames)), decoder)
	for {
		record, err := reader.Read(new(column.Pool))
		refused, isBad := errors.AsType[*agent.BadRecord](err)
		switch {
		case isBad:
			all = append(all, refused.Message)
			bad += len(formattest.Must(io.ReadAll(refused.Bytes)))
		case errors.Is(err, io.EOF):
			return all, bad
		case err != nil:
			return append(all, err.Error()), bad
		default:
			all = append(all, record.At(0).String())
		}
	}
}

func TestEachMessageIsOneRecordOrIsBadAlone(t *testing.T) {
	var frames []byte
	for _, payload := range []string{`{"n":1}`, "", "{\"n\":2}\n{\"n\":3}", `{"n":4}`} {
		frames = message.Append(frames, []byte(payload))
	}
	got, bad := outcomes(append(frames, 0, 0, 0, 9, 'x'))
	want := []string{
		"1", "the message holds no record", "the message goes on after its record", "4",
		"offset 45: the message is shorter than its first four bytes say",
	}
	if !slices.Equal(got, want) || bad != 4+19 {
		t.Errorf("got %q, and %d bad bytes", got, bad)
	}
}

func FuzzAMessageLeavesTheNextAlone(f *testing.F) {
	f.Add([]byte(`{"n":`))
	f.Add([]byte{0x80, 0, 0, 1, '1'})
	f.Fuzz(func(t *testing.T, payload []byte) {
		outcomes(payload)
		got, _ := outcomes(message.AppendDoubtful(message.Append(nil, payload), []byte(`{"n":7}`)))
		if len(got) != 2 || got[1] != "7" {
			t.Errorf("got %q", got)
		}
	})
}
