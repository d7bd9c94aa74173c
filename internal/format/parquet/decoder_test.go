package parquet_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/parquet"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// readColumn returns the value in the fixture's one row, or why that is bad, both at first and in a replay.
func readColumn(t *testing.T, name string, typ *udr.Type) string {
	t.Helper()
	row := formattest.Must(udr.RecordType("Row", udr.Field{Name: name, Type: typ}))
	decoder := formattest.NewDecoder(t, parquet.Format, row, format.ReadOptions{})
	file := formattest.Must(os.ReadFile("testdata/numbers.parquet"))
	reader := decoder.Decode(stream.New(compression.Open(bytes.NewReader(file), wrapping.Rows)), nil)
	record, err := reader.Read(new(arena.Arena))
	bad, isBad := errors.AsType[*agent.BadRecord](err)
	if !isBad {
		return formattest.Must(record, err).At(0).String()
	}
	kept := formattest.Outcome{Bad: bad, Bytes: string(formattest.Must(io.ReadAll(bad.Bytes))), Resume: reader.Resume()}
	formattest.Expect(t, formattest.Replay(decoder, kept), kept.String())
	return bad.Message
}

func TestAColumnIsReadAsWhatItHolds(t *testing.T) {
	leg := formattest.Must(udr.RecordType("Leg", udr.Field{Name: "octets", Type: udr.IntType}))
	for _, c := range []struct {
		column string
		typ    *udr.Type
		want   string
	}{
		{"half", udr.DecimalType, "4"},
		{"tiny", udr.FloatType, "-5.960464477539063e-08"},
		{"nan", udr.DecimalType, `nan: "NaN"…`},
		{"raw", udr.IntType, `raw: the column is binary, and holds the bytes "3432"…`},
		{"raw", udr.BytesType, "…3432…"},
		{"text", udr.IntType, "42"},
		{"single", udr.IntType, "1073741824"},
		{"single", udr.FloatType, "1.073741824e+09"},
		{"single", udr.StringType, "single: expected string but found a number…"},
		{"share", udr.DecimalType, "0.1"},
		{"double", udr.IntType, "-1152921504606846976"},
		{"double", udr.DecimalType, "-1152921504606846976"},
		{"noisy", formattest.Money, "0.3"},
		{"exact", formattest.Money, "exact: …has more decimal places than decimal(4) holds"},
		{"exact", udr.DecimalType, "1.0000000000000001"},
		{"small", udr.DecimalType, "small: …has more than 19 decimal places"},
		{"legs", udr.ListType(leg), "…1152921504606846976…"},
		{"values", formattest.Must(udr.MapType(udr.StringType, udr.IntType)), `values: key "k": the column is binary…`},
		{"keys", formattest.Must(udr.MapType(udr.IntType, udr.IntType)), `keys: key "3432": the column is binary…`},
	} {
		if got := readColumn(t, c.column, c.typ); !formattest.Matches(got, c.want) {
			t.Errorf("%s as %s: got %s, want %s", c.column, c.typ, got, c.want)
		}
	}
}

func FuzzAFileGivesRecordsOrFaults(f *testing.F) {
	f.Add(formattest.Must(os.ReadFile("testdata/numbers.parquet")))
	decoder := formattest.Must(parquet.Format.NewDecoder(nil, format.ReadOptions{}))
	f.Fuzz(func(t *testing.T, file []byte) {
		in := stream.New(compression.Open(bytes.NewReader(file), wrapping.Rows))
		reader := decoder.Decode(in, nil)
		for range 1000 {
			before := in.Offset()
			_, err := reader.Read(new(arena.Arena))
			if bad, isBad := errors.AsType[*agent.BadRecord](err); isBad {
				_, err = io.Copy(io.Discard, bad.Bytes)
			}
			if err != nil {
				return
			}
			if in.Offset() <= before {
				t.Fatalf("a row was read at byte %d, but nothing was consumed", before)
			}
		}
	})
}
