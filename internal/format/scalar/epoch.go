package scalar

import (
	"fmt"
	"strconv"
	"time"

	"github.com/quagmt/udecimal"
)

// epochUnits names the layouts that are counts since 1970.
var epochUnits = map[string]int64{"unix": 1, "unix_ms": 1e3, "unix_us": 1e6, "unix_ns": 1e9}

// A count in too small a unit falls in the year 1970, and one in too large a unit after 9999.
const (
	endOf1970 = 365 * 24 * 60 * 60
	year10000 = 253402300800
	year0     = -62167219200
)

func readEpoch(text string, perSecond int64) (time.Time, error) {
	count, plain := plainInt(text)
	seconds, nanoseconds := count/perSecond, count%perSecond*(1e9/perSecond)
	if !plain {
		var err error
		if seconds, nanoseconds, err = splitEpoch(text, perSecond); err != nil {
			return time.Time{}, err
		}
	}
	isZero := seconds == 0 && nanoseconds == 0
	if isZero || endOf1970 <= seconds && seconds < year10000 || year0 <= seconds && seconds <= -endOf1970 {
		return time.Unix(seconds, nanoseconds).UTC(), nil
	}
	for name, unit := range epochUnits {
		if unit == evidentUnit(text) {
			return time.Time{}, fmt.Errorf("is in another unit; set time_layout: %s", name)
		}
	}
	return time.Time{}, fmt.Errorf("would be in the year %d, so it is in another unit or is no time; check time_layout", time.Unix(seconds, 0).UTC().Year())
}

func splitEpoch(text string, perSecond int64) (seconds, nanoseconds int64, _ error) {
	n, valid := scanNumeral(text, '.')
	if !valid {
		n, valid = scanNumeral(text, ',')
	}
	count, err := n.exact()
	if !valid || err != nil || CheckDigitsKept(text) != nil && n.lacksDigits() {
		return 0, 0, errMisfit
	}
	exact, _ := count.Div64(uint64(perSecond)) // which is not 0
	if seconds, err = exact.Trunc(0).Int64(); err != nil {
		return 0, 0, errMisfit
	}
	nanoseconds, err = exact.Sub(udecimal.MustFromInt64(seconds, 0)).Mul64(1e9).Trunc(0).Int64()
	return seconds, nanoseconds, err
}

// evidentUnit returns the units in a second by which a count lies between 2001 and 2033, or 0.
// Later ones look like dates such as 2026032709.
func evidentUnit(text string) int64 {
	digits, _ := cutDigits(text)
	if digits == "" || digits[0] != '1' {
		return 0
	}
	return map[int]int64{10: 1, 13: 1e3, 16: 1e6, 19: 1e9}[len(digits)]
}

func appendEpoch(dst []byte, at time.Time, perSecond int64) []byte {
	return strconv.AppendInt(dst, at.Unix()*perSecond+int64(at.Nanosecond())/(1e9/perSecond), 10)
}
