package avro_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/avro"
	"github.com/weir/weir/internal/format/formattest"
	container "github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/pkg/udr"
)

var usage = formattest.Compile(avro.Kind, "schema: testdata/usage.avsc")

const (
	first  = `0: Usage{id…a…-3…-12345678901234567890.0128…-1.28…2026-03-26T14:30:00.25Z…1969-12-31T00:00:00Z…DATA…0.1…true…false…x…1…1}`
	second = `0: Usage{id…é…0…0.0128…1969-12-31T23:59:59.5Z…2026-03-26T00:00:00Z…VOICE…2}`
	sync   = "0123456789abcdef"
)

func fixture(name string) string { return string(formattest.Must(os.ReadFile("testdata/" + name))) }

func unpack(file string) (string, error) {
	content, err := io.ReadAll(compression.Open(strings.NewReader(file), usage.Unwrapping()))
	return string(content), err
}

func TestFilesOfFastavroAreRead(t *testing.T) {
	for _, codec := range []string{"null", "deflate", "snappy", "zstandard"} {
		formattest.Expect(t, formattest.Read(formattest.Decoder(usage), formattest.Must(unpack(fixture(codec+".avro")))), first, second)
	}
}

func TestAnotherWritersSchemaIsResolved(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, usage, formattest.Must(unpack(fixture("older.avro")))),
		`0: BAD_RECORD: kind: "SMS" is not one of VOICE, DATA`,
		`0: BAD_RECORD: id: it is null…`,
		`0: BAD_RECORD: charge: …more decimal places than decimal(4) holds`,
		`0: Usage{id…old…7…1.5…2026-03-26T14:30:00.25Z…1970-01-02T00:00:00Z…DATA…0.5…9007199254740993}`)
}

func TestAWritersSchemaThatDoesNotFitFailsTheFile(t *testing.T) {
	own := fixture("usage.avsc")
	for schema, want := range map[string]string{
		strings.Replace(own, "Usage", "Refund", 1):        "expected acme.Usage, but it was written as acme.Refund",
		strings.Replace(own, "units", "count", 1):         "units: it was not written, and has no default",
		strings.Replace(own, "timestamp-millis", "ms", 1): "at: expected timestamp-millis, but it was written as ms",
	} {
		file := container.Header{Schema: schema, Codec: "null", Sync: sync}.Append(nil)
		formattest.Expect(t, formattest.Read(formattest.Decoder(usage), string(file)), "failed: …"+want)
	}
}

func TestRecordsAreWrittenAsFastavroWritesThem(t *testing.T) {
	records := formattest.Records(t, usage, formattest.Must(unpack(fixture("null.avro"))))
	written := formattest.Must(unpack(formattest.Must(formattest.Write(usage, 1, records...))))
	formattest.Expect(t, formattest.Read(formattest.Decoder(usage), written), first, second)
	if !strings.Contains(written, fixture("first.bin")) {
		t.Errorf("% X lacks % X", written, fixture("first.bin"))
	}
}

func TestNothingIsRoundedToBeWritten(t *testing.T) {
	for field, c := range map[string]struct {
		value udr.Value
		want  string
	}{
		"units":  {udr.IntValue(1 << 31), "2147483648 does not fit an int of 32 bits"},
		"charge": {formattest.Decimal("0.00001"), "0.00001 has more than 4 decimal places; round it first"},
		"tax":    {formattest.Decimal("10000"), "10000 does not fit 6 digits, 2 of them places"},
		"at":     {udr.TimeValue(time.Unix(0, 1000)), "…cannot be counted in whole units of 1ms; truncate it first"},
		"day":    {udr.TimeValue(time.Unix(60, 0)), "…whole units of 24h…"},
		"kind":   {udr.StringValue("SMS"), `"SMS" is not one of VOICE, DATA`},
		"share":  {udr.FloatValue(0.123456789), "0.123456789 has more digits than a 32-bit float keeps"},
		"id":     {udr.StringValue("\xff"), `"\xff" is not UTF-8`},
	} {
		record := formattest.Records(t, usage, formattest.Must(unpack(fixture("null.avro"))))[0]
		at, _ := record.Type().Index(field)
		record.Put(at, c.value)
		if _, err := formattest.Write(usage, 1, record); !formattest.Matches(fmt.Sprint(err), field+": "+c.want) {
			t.Errorf("%s: got %v, want %s", field, err, c.want)
		}
	}
}

func TestDamageIsRefusedAtOnce(t *testing.T) {
	file := func(schema, codec string, count int, block []byte) string {
		return string(container.AppendBlock(container.Header{Schema: schema, Codec: codec, Sync: sync}.Append(nil), count, block, sync))
	}
	var bomb bytes.Buffer
	deflater := formattest.Must(flate.NewWriter(&bomb, flate.BestSpeed))
	formattest.Must(deflater.Write(make([]byte, container.MaxBlockSize+1)))
	formattest.Must(0, deflater.Close())
	whole := fixture("snappy.avro")
	for content, want := range map[string]string{
		whole[:len(whole)-1]:                                 "block 1: unexpected EOF",
		whole[:len(whole)-1] + "?" + "?":                     "block 1: it does not end in the file's sync marker",
		whole[:len(whole)-18] + "??" + whole[len(whole)-16:]: "block 1: its checksum is wrong",
		whole[:40]:                               "its header…",
		file(`"long"`, "null", 1, []byte{2, 2}):  "block 1: it has 1 bytes after its last record",
		file(`"long"`, "null", 1<<40, []byte{2}): "block 1: it claims 1099511627776 records, in 1 bytes",
		file(`{"type":"array","items":"null"}`, "null", 1, binary.AppendVarint(nil, 1<<60)): "…claims more items than it has bytes",
	} {
		if _, err := unpack(content); !formattest.Matches(fmt.Sprint(err), "the avro data is cut short or damaged: "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for content, want := range map[string]string{
		file(`"long"`, "deflate", 1, bomb.Bytes()): "it unpacks to over the limit of 64 MiB",
		file(`"long"`, "xz", 1, nil):               `weir cannot read the codec "xz"…`,
	} {
		_, err := unpack(content)
		if !formattest.Matches(fmt.Sprint(err), "the avro data cannot be read: block 1: "+want) || !errors.Is(err, compression.ErrDamaged) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASchemaThatWeirCannotHoldIsAMistake(t *testing.T) {
	cases := map[string]string{"schema: testdata/usage.avsc\nconfluent: {id: 0}": "…set registry to a connection, or id…"}
	for typ, want := range map[string]string{
		`["null", "R"]`:     "…the record R holds itself…",
		`["int", "string"]`: "…f: a field has one type…",
		`"Other"`:           "…unknown type: Other",
		`{"type": "bytes", "logicalType": "decimal"}`: "…a decimal is bytes or fixed, with a precision…",
	} {
		path := filepath.Join(t.TempDir(), "r.avsc")
		formattest.Must(0, os.WriteFile(path, []byte(`{"type": "record", "name": "R", "fields": [{"name": "f", "type": `+typ+`}]}`), 0o666))
		cases["schema: "+path] = want
	}
	formattest.ExpectMistakes(t, avro.Kind, cases)
	if _, err := usage.NewDecoder(nil, format.ReadOptions{Unrelated: true}); !strings.Contains(fmt.Sprint(err), "set confluent") {
		t.Errorf("in a realtime workflow: %v", err)
	}
}

func FuzzFile(f *testing.F) {
	for _, name := range []string{"null", "snappy", "older"} {
		f.Add(fixture(name+".avro"), uint(900))
	}
	decoder := formattest.Decoder(usage)
	f.Fuzz(func(t *testing.T, file string, cut uint) {
		content, _ := unpack(file) // what comes before any damage is read too
		formattest.CheckContract(t, decoder, content, int(cut%uint(len(content)+1)))
		marked, _ := compression.WithMarker(strings.NewReader(content), "another marker..")
		if other, err := io.ReadAll(marked); err == nil && len(other) != len(content) {
			t.Fatalf("with another marker it has %d bytes, and not %d", len(other), len(content))
		}
	})
}
