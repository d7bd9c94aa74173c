package envelope_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/envelope"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

var update = flag.Bool("update", false, "write the golden messages; never for a version that has been released")

var (
	attempt = agent.Attempt{TxnID: 644717000000001, Number: 2}
	noon    = time.Date(2026, 3, 26, 12, 0, 0, 0, time.UTC)
)

var golden = map[string]envelope.Envelope{
	"chunk": {
		Trace: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
		Chunk: &envelope.Chunk{TxnID: attempt.TxnID, Shipment: "S1", Number: 1, Data: []byte{0xff, 6, 0, 0}},
	},
	"manifest": {Manifest: &envelope.Manifest{ID: "S1", Chunks: 2, Checksum: 1<<64 - 1, Shipment: bus.Shipment{
		TxnID: attempt.TxnID, Run: 3, Source: agent.Source{
			Key: "k", Name: "/in/Master.csv", Note: []byte("n"), Size: 9, Compression: "gzip", Growing: true, Resumable: true,
			From: agent.Position{Offset: 4, Checksum: 5, State: []byte("s")},
		},
	}}},
	"parts": {Manifest: &envelope.Manifest{ID: "S1", Chunks: 1, Checksum: 7, Shipment: bus.Shipment{
		TxnID: attempt.TxnID, Run: 3, Source: agent.Source{Size: 9}, Parts: []bus.Part{
			{TxnID: attempt.TxnID, Source: agent.Source{Key: "a", Name: "/in/a.csv", Size: 4}},
			{TxnID: attempt.TxnID + 1, Source: agent.Source{Key: "b", Name: "/in/b.csv", Size: 5}},
		},
	}}},
	"entries": {ECS: &bus.ECSMessage{Attempt: attempt, Pieces: []batch.Piece{
		{Number: 1, Data: []byte{0, 0xff}},
		{Number: 1, Part: 1, Data: []byte{}, Entry: &batch.Entry{
			Scope: "calls@default", Run: 3, Time: noon, Kind: batch.RecordEntry, Agent: "script", Source: "/in/Master.csv", Line: 6, Offset: 7, Size: 2,
			Errors: []udr.ErrorCode{{Code: "NO_RATE", Message: "no rate for 61"}},
		}},
	}}},
	"events": {Events: &bus.EventMessage{Attempt: attempt, Events: []batch.Event{
		{ID: "E1", Time: noon, Type: batch.TypeAlert, Level: batch.Warning, Scope: "calls@default", Run: 3, Agent: "disk", Message: "hello"},
	}}},
	"trail": {Events: &bus.EventMessage{Attempt: attempt, Trail: &trail.Page{Number: 1, Filter: []byte{1}, Notes: []byte{2, 3}}}},
	"settlement": {Events: &bus.EventMessage{Attempt: attempt, Final: &bus.Finalisation{Audit: &batch.Audit{
		TxnID: attempt.TxnID, Kind: batch.KindSources, Scope: "calls@default", Run: 3, Committed: noon, Collector: "disk", Source: "/in/Master.csv", From: 4, To: 13,
		Balance: batch.Sheet{Total: batch.Balance{In: 2, Out: 1, Errors: 1}}, Outputs: []batch.Output{{Delivery: agent.Delivery{Location: "/out/a.csv", SHA256: "cd"}, Agent: "write"}},
		Tables: map[string]string{"rates": "ab"}, Attempt: 2, Trail: &batch.Trail{Pages: 1, Digest: 1<<64 - 1},
		Basis: &batch.Basis{Generation: batch.Generation{Run: 3}, At: noon, Key: "k", Bytes: "disk"}, Correction: &batch.Correction{Of: 7, User: "admin", Reason: "a deck"},
	}}}},
}

func goldenPath(name string) string {
	return filepath.Join("testdata", fmt.Sprint("v", envelope.Version), name)
}

func goldenBytes(t testing.TB, name string) []byte {
	content, err := os.ReadFile(goldenPath(name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestMessagesHaveTheirGoldenBytes(t *testing.T) {
	for name, want := range golden {
		sealed, err := envelope.Seal(want)
		if err == nil && *update {
			err = os.WriteFile(goldenPath(name), sealed, 0o666)
		}
		if err != nil || !bytes.Equal(sealed, goldenBytes(t, name)) {
			t.Errorf("%s is sealed as %q, %v", name, sealed, err)
		}
		if got, err := envelope.Open(goldenBytes(t, name)); err != nil || !reflect.DeepEqual(got, want) || got.TxnID() != attempt.TxnID {
			t.Errorf("%s opens as %+v, %v", name, got, err)
		}
	}
}

func TestMessagesOfVersionOneOpen(t *testing.T) {
	for _, name := range []string{"chunk", "manifest", "entries", "events", "trail", "settlement"} {
		message, err := os.ReadFile(filepath.Join("testdata", "v1", name))
		if err != nil {
			t.Fatal(err)
		}
		got, err := envelope.Open(message)
		if err != nil || !reflect.DeepEqual(got, golden[name]) {
			t.Errorf("%s opens as %+v, %v", name, got, err)
		}
	}
}

func TestEveryFlippedBitAndEveryCutIsDamage(t *testing.T) {
	message := goldenBytes(t, "entries")
	for bit := range 8 * len(message) {
		flipped := bytes.Clone(message)
		flipped[bit/8] ^= 1 << (bit % 8)
		for _, damaged := range [][]byte{flipped, message[:bit/8]} {
			if _, err := envelope.Open(damaged); err == nil || errors.Is(err, envelope.ErrNewer) {
				t.Fatalf("at bit %d: %v", bit, err)
			}
		}
	}
}

func framed(version byte, body []byte) []byte {
	message := append([]byte{'W', 'E', 'I', 'R', version}, body...)
	return binary.BigEndian.AppendUint32(message, crc32.Checksum(message, crc32.MakeTable(crc32.Castagnoli)))
}

func TestANewerVersionIsNotDamage(t *testing.T) {
	if _, err := envelope.Open(framed(envelope.Version+1, []byte("anything"))); !errors.Is(err, envelope.ErrNewer) {
		t.Errorf("got %v", err)
	}
}

func FuzzOpen(f *testing.F) {
	for name := range golden {
		message := goldenBytes(f, name)
		f.Add(message[5 : len(message)-4])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		opened, err := envelope.Open(framed(envelope.Version, body))
		if err != nil {
			return
		}
		if sealed, err := envelope.Seal(opened); err == nil {
			if again, err := envelope.Open(sealed); err != nil || again.TxnID() != opened.TxnID() {
				t.Errorf("%q does not open again: %v", sealed, err)
			}
		}
	})
}
