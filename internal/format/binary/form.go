package binary

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/format/charset"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/udr"
)

// form is how bytes encode a value. Each converts to and from the text that any other
// kind of format would hold, so that all settings of a field mean the same in all kinds.
type form string

const (
	unsigned form = "unsigned"
	signed   form = "signed"
	bcd      form = "bcd"
	tbcd     form = "tbcd"
	packed   form = "packed"
	text     form = "text"
	float    form = "float"
	address  form = "ip"
	raw      form = "bytes"
)

// maxInteger is the most bytes in a number, and as many as a decimal holds.
const maxInteger = 16

func (f form) isInteger() bool { return f == unsigned || f == signed }

// toText converts the bytes of a value. A bit field comes as whole bytes.
func (f *field) toText(data string, encoding charset.Charset) (string, error) {
	switch {
	case data == "":
		return "", nil
	case f.form.isInteger():
		return f.integerToText(data)
	case f.form == float:
		if len(data) == 4 {
			return strconv.FormatFloat(float64(math.Float32frombits(uint32(number(data, f.little)))), 'g', -1, 32), nil
		}
		return strconv.FormatFloat(math.Float64frombits(number(data, f.little)), 'g', -1, 64), nil
	case f.form == address:
		if ip, valid := netip.AddrFromSlice([]byte(data)); valid {
			return ip.String(), nil
		}
		return "", errors.New("an IP address has 4 or 16 bytes")
	case f.form == raw:
		return hex.EncodeToString([]byte(data)), nil
	case f.form == text:
		decoded, err := encoding.Decode(data)
		if f.isFilledUp() {
			decoded = strings.TrimRight(decoded, " \x00")
		}
		return decoded, err
	}
	return digitsToText(data, f.form)
}

// isFilledUp reports whether a text may be shorter than its field.
func (f *field) isFilledUp() bool { return f.width.constant > 0 }

// number reads up to eight bytes.
func number(data string, little bool) (n uint64) {
	for i := range len(data) {
		if little {
			i = len(data) - 1 - i
		}
		n = n<<8 | uint64(data[i])
	}
	return n
}

func (f *field) integerToText(data string) (string, error) {
	bits := cmp.Or(f.bits, 8*len(data))
	switch {
	case len(data) > maxInteger:
		return "", fmt.Errorf("a number takes at most %d bytes", maxInteger)
	case bits <= 64 && f.form == signed:
		return strconv.FormatInt(int64(number(data, f.isLittle()))<<(64-bits)>>(64-bits), 10), nil
	case bits <= 64:
		return strconv.FormatUint(number(data, f.isLittle()), 10), nil
	}
	ordered := []byte(data)
	if f.little {
		slices.Reverse(ordered)
	}
	n := new(big.Int).SetBytes(ordered)
	if f.form == signed && ordered[0] >= 0x80 {
		n.Sub(n, powerOfTwo(bits))
	}
	return n.String(), nil
}

func (f *field) isLittle() bool { return f.little && f.bits == 0 }

func powerOfTwo(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }

// fromText is the reverse of toText. With a width of 0 it takes the fewest bytes that it can.
// The result may be too long.
func (f *field) fromText(formatted string, width int, encoding charset.Charset) ([]byte, error) {
	switch {
	case f.form == text:
		data := []byte(formatted)
		if kind := f.Item.Kind(); formatted != "" && (kind == udr.KindInt || kind == udr.KindDecimal) {
			data = records.PadWithZeros(data, 0, width)
		}
		data, err := encoding.Encode(data, 0)
		if f.isFilledUp() {
			data = append(data, bytes.Repeat([]byte{encoding.Space()}, max(width-len(data), 0))...)
		}
		return data, err
	case f.form == bcd || f.form == tbcd || f.form == packed:
		return digitsFromText(formatted, f.form, width, f.Item != udr.StringType)
	case formatted == "" && f.IsPadding():
		return make([]byte, max(width, (f.bits+7)/8)), nil
	case formatted == "" && f.bits == 0:
		return nil, nil
	case f.form == float:
		return f.floatFromText(formatted, width)
	case f.form == address:
		ip, err := netip.ParseAddr(formatted)
		return ip.AsSlice(), err
	case f.form == raw:
		return hex.DecodeString(formatted)
	}
	return f.integerFromText(formatted, width)
}

func (f *field) floatFromText(text string, width int) ([]byte, error) {
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 8*width)
	if width == 4 {
		return appendNumber(nil, uint64(math.Float32bits(float32(value))), width, f.little), err
	}
	return appendNumber(nil, math.Float64bits(value), width, f.little), err
}

// appendNumber is the reverse of number.
func appendNumber(dst []byte, n uint64, width int, little bool) []byte {
	start := len(dst)
	for range width {
		dst, n = append(dst, byte(n)), n>>8
	}
	if !little {
		slices.Reverse(dst[start:])
	}
	return dst
}

func (f *field) integerFromText(text string, width int) ([]byte, error) {
	if f.Item == udr.BoolType {
		text = strings.NewReplacer("true", "1", "false", "0").Replace(text)
	}
	n, whole := new(big.Int).SetString(text, 10)
	if !whole || n.Sign() < 0 && f.form == unsigned {
		return nil, fmt.Errorf("%q is no %s whole number", text, f.form)
	}
	needed := n.BitLen()
	if n.Sign() < 0 {
		needed = new(big.Int).Not(n).BitLen()
	}
	if f.form == signed {
		needed++
	}
	bits := cmp.Or(f.bits, 8*width, max((needed+7)/8*8, 8))
	if needed > bits || bits > 8*maxInteger {
		return nil, fmt.Errorf("%s does not fit %d bits", text, min(bits, 8*maxInteger))
	}
	data := n.Mod(n, powerOfTwo(bits)).FillBytes(make([]byte, (bits+7)/8))
	if f.isLittle() {
		slices.Reverse(data)
	}
	return data, nil
}
