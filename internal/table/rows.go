package table

import (
	"encoding/binary"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

// rows is the values of a table, packed. As records they would take six times the memory, a lookup
// would wait for as many more lines of cache, and each garbage collection would go through them all.
//
// A row is the kind and the value of each column.
type rows struct {
	packed string
	starts []int
}

func packRows(entries []*entry) rows {
	var packed strings.Builder
	starts := make([]int, len(entries))
	size := 0
	for i, e := range entries {
		starts[i] = size
		size += len(e.row)
	}
	packed.Grow(size)
	for _, e := range entries {
		packed.WriteString(e.row)
	}
	return rows{packed.String(), starts}
}

func packRow(row *udr.Record) string {
	packed := make([]byte, 0, 256) // on the stack
	for column := range row.Type().Fields() {
		packed = pack(packed, row.At(column))
	}
	return string(packed)
}

// recordOf unpacks the row of an entry.
func (t *Table) recordOf(e *entry) *udr.Record {
	record := udr.New(t.row)
	alone := rows{e.row, []int{0}}
	alone.unpack(0, record)
	return record
}

func pack(dst []byte, v udr.Value) []byte {
	dst = append(dst, byte(v.Kind()))
	switch v.Kind() {
	case udr.KindString, udr.KindBytes:
		return append(packNumbers(dst, uint64(len(v.Text()))), v.Text()...)
	case udr.KindInt, udr.KindDuration:
		return packNumbers(dst, uint64(v.Int()+int64(v.Duration())))
	case udr.KindDecimal:
		negative, high, low, places, _ := v.Decimal().ToHiLo()
		return packNumbers(dst, bit(negative), high, low, uint64(places))
	case udr.KindBool:
		return packNumbers(dst, bit(v.Bool()))
	case udr.KindFloat:
		return packNumbers(dst, math.Float64bits(v.Float()))
	case udr.KindTime:
		return packNumbers(dst, uint64(v.Time().Unix()), uint64(v.Time().Nanosecond()))
	case udr.KindIP:
		return append(packNumbers(dst, uint64(v.IP().BitLen()/8)), v.IP().AsSlice()...)
	}
	return dst
}

func packNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// unpack fills a record with a row. Its text stays in the table.
func (r *rows) unpack(row int32, into *udr.Record) {
	in := &unpacker{r.packed, r.starts[row]}
	for column := range into.Type().Fields() {
		into.Put(column, in.value())
	}
}

type unpacker struct {
	packed string
	at     int
}

func (in *unpacker) value() udr.Value {
	switch udr.Kind(in.number()) {
	case udr.KindString:
		return udr.StringValue(in.text())
	case udr.KindBytes:
		return udr.BytesValue(in.text())
	case udr.KindInt:
		return udr.IntValue(int64(in.number()))
	case udr.KindDuration:
		return udr.DurationValue(time.Duration(in.number()))
	case udr.KindDecimal: // whose parts came from a value, and so fit
		d, _ := udecimal.NewFromHiLo(in.number() == 1, in.number(), in.number(), uint8(in.number()))
		v, _ := udr.DecimalValue(d)
		return v
	case udr.KindBool:
		return udr.BoolValue(in.number() == 1)
	case udr.KindFloat:
		return udr.FloatValue(math.Float64frombits(in.number()))
	case udr.KindTime:
		return udr.TimeValue(time.Unix(int64(in.number()), int64(in.number())))
	case udr.KindIP:
		addr, _ := netip.AddrFromSlice([]byte(in.text()))
		return udr.IPValue(addr)
	}
	return udr.Value{}
}

// number is [binary.Uvarint] for a string that is known to be sound.
func (in *unpacker) number() (n uint64) {
	for shift := 0; ; shift += 7 {
		b := in.packed[in.at]
		in.at, n = in.at+1, n|uint64(b&0x7f)<<(shift&63)
		if b < 0x80 {
			return n
		}
	}
}

func (in *unpacker) text() string {
	size := int(in.number())
	in.at += size
	return in.packed[in.at-size : in.at]
}
