package parquet_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	library "github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/parquet"
	"github.com/weir/weir/pkg/udr"
)

func TestMain(m *testing.M) { formattest.Main(m) }

var (
	leg = formattest.Must(udr.RecordType("Leg",
		udr.Field{Name: "cell", Type: udr.IntType, Optional: true},
		udr.Field{Name: "hops", Type: udr.ListType(udr.IntType)},
	))
	call = formattest.Must(udr.RecordType("Call",
		udr.Field{Name: "name", Type: udr.StringType},
		udr.Field{Name: "charge", Type: formattest.Money},
		udr.Field{Name: "at", Type: udr.TimeType},
		udr.Field{Name: "first", Type: leg, Optional: true},
		udr.Field{Name: "legs", Type: udr.ListType(leg)},
		udr.Field{Name: "flags", Type: formattest.Must(udr.MapType(udr.StringType, udr.BoolType))},
	))
)

// readCall and readLeg are what the library reads a Call into.
type readCall struct {
	Name   string          `parquet:"name"`
	Charge [16]byte        `parquet:"charge,decimal(4:38)"`
	At     int64           `parquet:"at,timestamp(microsecond)"`
	First  *readLeg        `parquet:"first,optional"`
	Legs   []readLeg       `parquet:"legs,list"`
	Flags  map[string]bool `parquet:"flags"`
}

type readLeg struct {
	Cell *int64  `parquet:"cell,optional"`
	Hops []int64 `parquet:"hops,list"`
}

func (l *readLeg) value() udr.Value {
	if l == nil {
		return udr.Value{}
	}
	var cell udr.Value
	if l.Cell != nil {
		cell = udr.IntValue(*l.Cell)
	}
	var hops []udr.Value
	for _, hop := range l.Hops {
		hops = append(hops, udr.IntValue(hop))
	}
	return udr.RecordValue(formattest.Record(leg, cell, udr.ListValue(hops)))
}

func (c readCall) record() *udr.Record {
	digits := new(big.Int).SetBytes(c.Charge[:])
	if c.Charge[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	var legs []udr.Value
	for _, l := range c.Legs {
		legs = append(legs, l.value())
	}
	flags := new(udr.Map)
	for key, flag := range c.Flags {
		flags.Set(udr.StringValue(key), udr.BoolValue(flag))
	}
	return formattest.Record(call, udr.StringValue(c.Name), formattest.Decimal(new(big.Rat).SetFrac(digits, big.NewInt(1e4)).FloatString(4)),
		udr.TimeValue(time.UnixMicro(c.At)), c.First.value(), udr.ListValue(legs), udr.MapValue(flags))
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	encoder := formattest.Must(parquet.Format.NewEncoder(call, format.WriteOptions{}))
	rapid.Check(t, func(t *rapid.T) {
		written, file := make([]*udr.Record, rapid.IntRange(1, 4).Draw(t, "records")), formattest.Must(encoder.Begin(nil))
		for i := range written {
			written[i] = formattest.DrawRecord(t, call)
			written[i].Put(1, formattest.Amounts(1<<62, rapid.Uint8Max(4).Draw(t, "places")).Draw(t, "charge"))
			written[i].Put(2, formattest.Seconds.Draw(t, "at"))
			file = formattest.Must(encoder.Append(file, written[i]))
		}
		content := string(formattest.Must(encoder.End(file)))
		read, err := library.Read[readCall](strings.NewReader(content), int64(len(content)))
		if err != nil || len(read) != len(written) {
			t.Fatalf("read %d of %d records: %v", len(read), len(written), err)
		}
		for i, want := range written {
			if got := read[i].record(); !udr.RecordValue(got).Equal(udr.RecordValue(want)) {
				t.Fatalf("wrote %s, but read %s", want, got)
			}
		}
	})
}

func TestColumnsKeepTheOrderOfTheirFields(t *testing.T) {
	content := formattest.Must(formattest.Write(parquet.Format, 1, udr.New(formattest.Scalars)))
	var names []string
	for _, field := range formattest.Must(library.OpenFile(strings.NewReader(content), int64(len(content)))).Schema().Fields() {
		names = append(names, field.Name())
	}
	if !slices.Equal(names, formattest.Scalars.FieldNames()) {
		t.Errorf("got %v", names)
	}
}

func TestAValueIsNeverRoundedToFit(t *testing.T) {
	for want, change := range map[string]struct {
		field string
		value udr.Value
	}{
		"rate: 10000000000000000000 has more than 19 digits before its point":   {"rate", formattest.Decimal("10000000000000000000")},
		"at: 1970-01-01T00:00:00.000000001Z is no whole number of microseconds": {"at", udr.TimeValue(time.Unix(0, 1))},
	} {
		record := udr.New(formattest.Scalars)
		setErr := record.Set(change.field, change.value)
		if _, err := formattest.Write(parquet.Format, 1, record); fmt.Sprint(err) != want || setErr != nil {
			t.Errorf("got %v, %v; want %s", setErr, err, want)
		}
	}
}

func TestALargeFileIsWrittenAsItGoes(t *testing.T) {
	encoder, record := formattest.Must(parquet.Format.NewEncoder(call, format.WriteOptions{})), udr.New(call)
	noise := make([]byte, 64<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // never fails
	record.Put(0, udr.StringValue(hex.EncodeToString(noise)))
	file := formattest.Must(encoder.Begin(nil))
	for range 300 {
		file = formattest.Must(encoder.Append(file, record))
	}
	early := len(file)
	file = formattest.Must(encoder.End(file))
	if read := formattest.Must(library.OpenFile(bytes.NewReader(file), int64(len(file)))); read.NumRows() != 300 || early < len(file)/2 {
		t.Errorf("%d rows, and %d of %d bytes before the end", read.NumRows(), early, len(file))
	}
}
