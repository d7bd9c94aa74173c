package scalar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/format/localtime"
)

// Layout is one way to write a time, in the zone of the times that name none.
type Layout struct {
	text     string
	zone     *localtime.Zone
	hasClock bool
	// hasOffset means that each time has its offset as a number, and hasName as an abbreviation.
	hasOffset, hasName bool
	// fixed is the zone that the layout itself names, or nil.
	fixed *time.Location
	// perSecond is set if a time is a count of such units since 1970.
	perSecond int64
}

var (
	// zoneWord finds an abbreviation that stands in a layout as it is, and the Z of UTC.
	zoneWord = regexp.MustCompile(`(?:^|[^A-Za-z])(UTC|UT|MS[KD]|[A-Z]{2,4}T|Z)(?:$|[^A-Za-z0-9])`)
	// foreignField finds how other languages write a part of a time.
	foreignField = regexp.MustCompile(`(?i)\b(yy|yyyy|dd|hh|hh24|mm|mi|ss)\b|yyyy|hhmm|%[a-z]`)
	names        = strings.NewReplacer("January", "01", "Jan", "01", "Monday", "", "Mon", "")
)

// probe is a time whose parts all differ, and in each of which one more changes one digit.
var probe = time.Date(2031, 11, 23, 17, 48, 36, 0, time.FixedZone("EAT", 3*60*60))

// NewLayout reads Go's reference time as a file would write it, or the name of a unit since 1970.
func NewLayout(text string, zone *localtime.Zone) (Layout, error) {
	l := Layout{text: text, zone: zone, perSecond: epochUnits[text]}
	if l.perSecond != 0 {
		l.hasClock, l.hasOffset = true, true
		return l, nil
	}
	read, _ := time.Parse(text, probe.Format(text)) // if that fails, so does each time
	l.hasClock = read.Hour() != 0
	l.hasOffset = strings.Contains(text, "Z07") || strings.Contains(text, "-07")
	l.hasName = !l.hasOffset && strings.Contains(text, "MST")
	word := zoneWord.FindStringSubmatch(text)
	if word == nil || l.hasOffset || l.hasName {
		return l, nil
	}
	offset, known := zone.Abbreviated(word[1])
	if isUniversal(word[1]) {
		offset = 0
	} else if !known {
		return l, fmt.Errorf("%q names %w", text, unknownName(word[1], zone))
	}
	l.fixed = time.FixedZone(word[1], offset)
	return l, nil
}

// CheckLayout refuses one that cannot be meant for reading, in any zone.
func CheckLayout(text string) error {
	const advice = `write 2 January 2006, 15:04:05 as the file would, such as "02/01/2006 15:04:05"`
	if foreign := foreignField.FindString(text); foreign != "" {
		return fmt.Errorf("%q has %s, which means nothing in a layout; %s", text, foreign, advice)
	}
	numeric := names.Replace(text)
	digitsOf := func(next time.Time) int { return differences(probe.Format(numeric), next.Format(numeric)) }
	month := digitsOf(probe.AddDate(0, 1, 0))
	day := digitsOf(probe.AddDate(0, 0, 1))
	hour := digitsOf(probe.Add(time.Hour))
	minute := digitsOf(probe.Add(time.Minute))
	second := digitsOf(probe.Add(time.Second))
	countsDays := strings.Contains(text, "002") || strings.Contains(text, "__2")
	switch {
	case max(hour, minute, second) > 1, max(month, day) > 1 && !countsDays:
		return fmt.Errorf("%q has one part of a time twice; %s", text, advice)
	case day > 0 && minute > hour, second > minute && hour+day > 0, strings.Contains(text, "05:04"):
		return fmt.Errorf("%q does not have the hour, the minute and the second in turn; %s", text, advice)
	case hour > 0 && probe.Format(numeric) == probe.Add(-12*time.Hour).Format(numeric):
		return fmt.Errorf("%q cannot tell morning from afternoon; write the hour as 15, or add PM", text)
	}
	return nil
}

func differences(a, b string) (count int) {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			count++
		}
	}
	return count
}

// checkDate refuses a layout that does not give a whole date.
func (l Layout) checkDate() error {
	read, err := time.Parse(l.text, probe.Format(l.text))
	if l.perSecond == 0 && (err != nil || read.Format(time.DateOnly) != probe.Format(time.DateOnly)) {
		return fmt.Errorf(`%q lacks a year, a month or a day; write 2 January 2006, 15:04:05 as the file would, such as "02/01/2006 15:04:05"`, l.text)
	}
	return nil
}

func isUniversal(name string) bool {
	return name == "UTC" || name == "GMT" || name == "UT" || name == "Z"
}

func unknownName(name string, zone *localtime.Zone) error {
	return fmt.Errorf("%s, which is no abbreviation in the time zone %s; name the zone that it is from, since it can mean several offsets", name, zone.Location())
}

// errMisfit means that a text is not written in a layout.
var errMisfit = errors.New("is not a time")

// isLocal reports whether read gives a reading of the zone's clocks, and not an instant.
func (l *Layout) isLocal() bool { return !l.hasOffset && !l.hasName && l.fixed == nil }

func (l *Layout) read(text string) (time.Time, error) {
	if l.perSecond != 0 {
		return readEpoch(text, l.perSecond)
	}
	location := time.UTC
	if l.fixed != nil {
		location = l.fixed
	} else if l.hasName {
		location = l.zone.Location()
	}
	at, err := time.ParseInLocation(l.text, text, location)
	if err != nil {
		return at, errMisfit
	}
	// Go takes an abbreviation that it does not know for UTC.
	if name, _ := at.Zone(); l.hasName && at.Location() != location && !isUniversal(name) {
		return at, fmt.Errorf("has %w", unknownName(name, l.zone))
	}
	return at, nil
}

// Parse returns the instant that a text names. The error reads on from the text.
func (l *Layout) Parse(text string) (time.Time, error) {
	at, err := l.read(text)
	switch {
	case errors.Is(err, errMisfit):
		return at, fmt.Errorf("%w in the layout %.80q", err, l.text)
	case err == nil && l.isLocal():
		return l.zone.Instant(at), nil
	}
	return at, err
}

// Append is the reverse of Parse.
func (l *Layout) Append(dst []byte, at time.Time) []byte {
	if l.perSecond != 0 {
		return appendEpoch(dst, at, l.perSecond)
	}
	return l.localize(at).AppendFormat(dst, l.text)
}

func (l *Layout) localize(at time.Time) time.Time {
	if l.fixed != nil {
		return at.In(l.fixed)
	}
	return at.In(l.zone.Location())
}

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
