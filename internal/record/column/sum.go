package column

import (
	"math"
	"math/bits"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

// durationPlaces make seconds of nanoseconds.
const durationPlaces = 9

// Sum returns the exact total of some ints, decimals or durations, the last in seconds.
func (v *Vector) Sum(rows Rows) (total udr.Decimal) {
	// Rows of the same places add up as ints, until that would overflow.
	var digits int64
	var places int32
	if v.Kind == udr.KindDuration {
		places = durationPlaces
	}
	for _, row := range rows {
		own := places
		if v.Fine != nil && (v.Ints[row] != 0 || v.Fine[row] == Wide) {
			own = v.Fine[row]
		}
		if own == Wide {
			total = total.Add(v.Decimal(row))
			continue
		}
		sum, fits := Add(digits, v.Ints[row])
		if own != places || !fits {
			total = total.Add(udecimal.MustFromInt64(digits, uint8(places)))
			sum, places = v.Ints[row], own
		}
		digits = sum
	}
	return total.Add(udecimal.MustFromInt64(digits, uint8(places)))
}

// Add returns a + b, and whether that fits.
func Add(a, b int64) (_ int64, fits bool) { return a + b, (a+b > a) == (b > 0) }

// Subtract returns a - b, and whether that fits.
func Subtract(a, b int64) (_ int64, fits bool) { return a - b, (a-b < a) == (b > 0) }

// Multiply returns a × b, and whether that fits with either sign.
func Multiply(a, b int64) (_ int64, fits bool) {
	high, low := bits.Mul64(Magnitude(a), Magnitude(b))
	return a * b, high == 0 && low <= math.MaxInt64
}

// Magnitude returns a number without its sign.
func Magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// Powers holds those of ten that fit.
var Powers = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// Shift returns n × 10 to the power of places, which is not negative, and whether that fits.
func Shift(n int64, places int32) (_ int64, fits bool) {
	if int(places) >= len(Powers) {
		return 0, false
	}
	return Multiply(n, Powers[places])
}
