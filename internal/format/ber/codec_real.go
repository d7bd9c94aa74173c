package ber

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

// The first byte of a REAL (X.690, 8.5).
const (
	realBinary    = 0x80
	realNegative  = 0x40
	realMinusZero = 0x43
)

var errReal = errors.New("the REAL is malformed, or is not a finite number of 64 bits")

func decodeReal(contents string, _ *workspace) (udr.Value, error) {
	var f float64
	err := errReal
	switch {
	case contents == "":
		return udr.FloatValue(0), nil
	case len(contents) == 1 && contents[0] == realMinusZero:
		return udr.FloatValue(math.Copysign(0, -1)), nil
	case contents[0] >= realBinary:
		f, err = binaryReal(contents[0], contents[1:])
	case 1 <= contents[0] && contents[0] <= 3 && strings.Trim(contents[1:], " +-.,eE0123456789") == "":
		f, err = strconv.ParseFloat(strings.Replace(strings.TrimSpace(contents[1:]), ",", ".", 1), 64)
	}
	if err != nil || math.IsInf(f, 0) {
		return udr.Value{}, errReal
	}
	return udr.FloatValue(f), nil
}

func binaryReal(first byte, rest string) (float64, error) {
	bitsPerDigit := [4]int64{1, 3, 4, 0}[first>>4&3]
	exponentSize := int(first&3) + 1
	if exponentSize == 4 && rest != "" {
		exponentSize, rest = int(rest[0]), rest[1:]
	}
	if bitsPerDigit == 0 || exponentSize > 3 || len(rest) <= exponentSize {
		return 0, errReal
	}
	exponent, err := decodeInteger(rest[:exponentSize], nil)
	mantissa := strings.TrimLeft(rest[exponentSize:], "\x00")
	f := math.Ldexp(float64(uint64(bigEndian(mantissa))), int(exponent.Int()*bitsPerDigit)+int(first>>2&3))
	if err != nil || len(mantissa) > 8 || f == 0 && mantissa != "" {
		return 0, errReal
	}
	if first&realNegative != 0 {
		f = -f
	}
	return f, nil
}

// encodeReal writes base 2 with an odd mantissa, as DER asks.
func encodeReal(dst []byte, v udr.Value) ([]byte, error) {
	f := v.Float()
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return dst, fmt.Errorf("%s is not a finite number", v)
	case f == 0 && math.Signbit(f):
		return append(dst, realMinusZero), nil
	case f == 0:
		return dst, nil
	}
	const precision = 53
	fraction, power := math.Frexp(math.Abs(f))
	mantissa := uint64(math.Ldexp(fraction, precision))
	zeros := bits.TrailingZeros64(mantissa)
	mantissa >>= zeros
	exponent := appendInteger(nil, int64(power-precision+zeros))
	first := realBinary | byte(len(exponent)-1)
	if f < 0 {
		first |= realNegative
	}
	return appendBigEndian(append(append(dst, first), exponent...), int64(mantissa), (bits.Len64(mantissa)+7)/8), nil
}
