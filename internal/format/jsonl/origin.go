package jsonl

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/record/parquettype"
	"github.com/weir/weir/pkg/udr"
)

// columned is a stream that knows if its lines were the rows of a Parquet file.
type columned interface {
	Columns() *parquettype.Column
}

// origin is what a value was before it became text. The zero value is JSON's own.
type origin uint8

const (
	fromBinary origin = 1 << iota
	fromDecimal
	keyFromBinary
)

// restore gives the values of a row back what they have lost in its text.
func restore(value tree, column *parquettype.Column) {
	if column == nil {
		return
	}
	switch n := &value[0]; {
	case n.kind == kindList:
		for item := range value.members() {
			restore(item, column)
		}
	case n.kind == kindObject:
		for member := range value.members() {
			if column.Key == parquettype.Binary || column.Key == parquettype.Half {
				member[0].origin |= keyFromBinary
			}
			restore(member, column.Value)
			restore(member, column.Fields[member[0].key])
		}
	case n.kind == kindString && column.Kind == parquettype.Binary:
		n.origin |= fromBinary
	case n.kind == kindString && column.Kind == parquettype.Half:
		n.restoreHalf()
	case n.kind == kindNumber && column.Kind == parquettype.Decimal:
		n.origin |= fromDecimal
	case n.kind == kindNumber && column.Kind == parquettype.Float:
		n.restoreDigits(32)
	case n.kind == kindNumber && column.Kind == parquettype.Double:
		n.restoreDigits(64)
	}
}

// beyondDecimals is more than any int or decimal holds.
const beyondDecimals = 1e39

// restoreDigits gives a whole float all of them. It keeps its exponent, which stops it from passing for an identifier.
func (n *node) restoreDigits(bits int) {
	if !strings.Contains(n.text, "e+") {
		return
	}
	f, err := strconv.ParseFloat(n.text, bits)
	if err != nil || f != math.Trunc(f) || math.Abs(f) >= beyondDecimals {
		return
	}
	digits := strings.TrimRight(big.NewFloat(math.Abs(f)).Text('f', 0), "0")
	n.text = strconv.FormatFloat(f, 'e', max(len(digits)-1, 0), 64)
}

// restoreHalf leaves any other text as it is, since a line in ECS may have been repaired.
func (n *node) restoreHalf() {
	raw, err := hex.DecodeString(n.text)
	if err != nil || len(raw) != 2 {
		return
	}
	f := halfValue(binary.LittleEndian.Uint16(raw))
	n.text = strconv.FormatFloat(f, 'g', -1, 64)
	if !math.IsNaN(f) && !math.IsInf(f, 0) {
		n.kind = kindNumber
	}
}

// halfValue reads IEEE 754's binary16.
func halfValue(bits uint16) float64 {
	const fractionBits, bias, special = 10, 15, 31
	sign := 1 - 2*int(bits>>15)
	exponent := int(bits >> fractionBits & special)
	fraction := int(bits % (1 << fractionBits))
	switch {
	case exponent == special && fraction != 0:
		return math.NaN()
	case exponent == special:
		return math.Inf(sign)
	case exponent > 0:
		fraction += 1 << fractionBits
	}
	return math.Ldexp(float64(sign*fraction), max(exponent, 1)-bias-fractionBits)
}

// checkHex refuses to read the hex of binary data as a number, a time or anything else that it may look like.
func (c *converter) checkHex(t *udr.Type, text string) error {
	if t == udr.BytesType || t == udr.StringType && !c.asText {
		return nil
	}
	return fmt.Errorf("the column is binary, and holds the bytes %s in hex; have it written as text or as a number, or declare it as bytes", format.Quote(text))
}
