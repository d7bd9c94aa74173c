package codec

import (
	"encoding/binary"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// AppendCell is [AppendValue] for a row of a vector.
func AppendCell(dst []byte, v *column.Vector, row int32) []byte {
	if v.IsAbsent(row) {
		return append(dst, byte(udr.KindAbsent))
	}
	switch v.Kind {
	case udr.KindString:
		return appendText(append(dst, byte(udr.KindString)), v.Texts[row])
	case udr.KindInt:
		return binary.AppendVarint(append(dst, byte(udr.KindInt)), v.Ints[row])
	case udr.KindTime:
		dst = binary.AppendVarint(append(dst, byte(udr.KindTime)), v.Ints[row])
		return binary.AppendVarint(dst, int64(v.Fine[row]))
	}
	return AppendValue(dst, v.Value(row))
}
