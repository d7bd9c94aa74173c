package table

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

func TestRowsOfEveryKindComeBackAsTheyWerePacked(t *testing.T) {
	var fields []udr.Field
	for _, typ := range []*udr.Type{
		udr.StringType, udr.BytesType, udr.IntType, udr.FloatType, udr.BoolType, udr.DecimalType, udr.TimeType, udr.DurationType, udr.IPType,
	} {
		fields = append(fields, udr.Field{Name: "a_" + typ.Kind().String(), Type: typ, Optional: true})
	}
	typ := formattest.Must(udr.RecordType("Row", fields...))
	rapid.Check(t, func(t *rapid.T) {
		entries := make([]*entry, 3)
		records := make([]*udr.Record, len(entries))
		for i := range entries {
			records[i] = formattest.DrawRecord(t, typ)
			entries[i] = &entry{row: packRow(records[i])}
		}
		packed := packRows(entries)
		for i, want := range records {
			got := udr.New(typ)
			packed.unpack(int32(i), got)
			if got.String() != want.String() {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}
