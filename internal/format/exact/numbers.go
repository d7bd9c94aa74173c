// Package exact fits records and values to a schema's types. It refuses what would change on the
// way, and never rounds. It knows no format.
package exact

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// maxDecimalSize is twice what the widest decimal of other software takes.
const maxDecimalSize = 64

// Decimal reads a big-endian two's complement number, of which scale digits are places.
func Decimal(t *udr.Type, unscaled string, scale int) (udr.Value, error) {
	if unscaled == "" || len(unscaled) > maxDecimalSize {
		return udr.Value{}, fmt.Errorf("a decimal has 1 to %d bytes, not %d", maxDecimalSize, len(unscaled))
	}
	n := new(big.Int).SetBytes([]byte(unscaled))
	if unscaled[0] >= 0x80 {
		n.Sub(n, power(2, 8*len(unscaled)))
	}
	return scalar.ParseExact(t, n.String()+"e"+strconv.Itoa(-scale))
}

// Unscaled returns d as a count of its last place, at the given scale.
func Unscaled(d udr.Decimal, scale int) (*big.Int, error) {
	ratio, _ := new(big.Rat).SetString(d.String()) // which is digits and a point
	ratio.Mul(ratio, new(big.Rat).SetInt(power(10, scale)))
	if !ratio.IsInt() {
		return nil, fmt.Errorf("%s has more than %d decimal places; round it first", d, scale)
	}
	return ratio.Num(), nil
}

// Digits counts those of n.
func Digits(n *big.Int) int { return len(new(big.Int).Abs(n).String()) }

// TwosComplement returns n in big-endian bytes: size of them, or more if it needs those.
func TwosComplement(n *big.Int, size int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, max(size, n.BitLen()/8+1)))
	}
	size = max(size, new(big.Int).Not(n).BitLen()/8+1)
	return new(big.Int).Add(n, power(2, 8*size)).FillBytes(make([]byte, size))
}

func power(base int64, exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(base), big.NewInt(int64(exponent)), nil)
}

// Widen returns the number that a 32-bit float is printed as, so that 0.1 stays 0.1. A whole number keeps all its digits.
func Widen(f float32) float64 {
	if wide := float64(f); wide == math.Trunc(wide) {
		return wide
	}
	wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(f), 'g', -1, 32), 64) // it has just been printed
	return wide
}

// Narrow is the reverse of [Widen].
func Narrow(f float64) (float32, error) {
	narrow := float32(f)
	if float64(narrow) != f && Widen(narrow) != f && !math.IsNaN(f) {
		return 0, fmt.Errorf("%v has more digits than a 32-bit float keeps", f)
	}
	return narrow, nil
}

// Time refuses what no other format could write.
func Time(seconds, nanoseconds int64) (udr.Value, error) {
	const first, last = -62135596800, 253402300799
	if seconds < first || seconds > last {
		return udr.Value{}, fmt.Errorf("%d seconds from 1970 is not in the years 1 to 9999", seconds)
	}
	return udr.TimeValue(time.Unix(seconds, nanoseconds)), nil
}
