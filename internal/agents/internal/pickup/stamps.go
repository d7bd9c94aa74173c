package pickup

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/sequence"
)

// In the name that all of a sender's files share, these stand for what differs between them. No file's name has a NUL.
const (
	numberMark = "\x00n"
	// dayMark is followed by the layout in which the name has its day, and by layoutEnd.
	dayMark   = "\x00d"
	layoutEnd = "\x00e"
	// dateMark is a number that is a date.
	dateMark = "\x00c"
	anyMark  = "*"
)

const (
	year  = `(?:19|20)\d\d`
	month = `(?:0[1-9]|1[0-2])`
	day   = `(?:0[1-9]|[12]\d|3[01])`
	hour  = `(?:[01]\d|2[0-3])`
	// monthName is in English, in full or short.
	monthName = `(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)`
	// clock is a time that follows a date. An hour alone must be joined to it, or it could be a sender's number.
	clock = `(?:[T_. -]?` + hour + `[:_.-]?[0-5]\d(?:[:_.-]?[0-5]\d(?:\.?\d{3,9})?)?(?:Z|\+\d\d:?\d\d)?|T?` + hour + `)`
)

var (
	// stamp finds a date with its time. The groups are what precedes it, a date that starts with its year, and what follows it all.
	stamp = regexp.MustCompile(`(^|\D)(?:(` + year + `[-_./]?` + month + `[-_./]?` + day + `|[23]\d` + month + day + `)` + clock + `?` +
		`|(?:` + day + `[-_.]?` + month + `|` + month + `[-_.]?` + day + `)[-_.]?` + year + clock + `?` +
		`|(?:` + day + month + `|` + month + day + `)[23]\d` + clock + `?` +
		`|20[23]\d[-_.]?` + month +
		`|[12]\d{9}(?:\d{3})?` + // seconds or milliseconds since 1970
		`|` + hour + `[:-]?[0-5]\d[:-]?[0-5]\d)(\D|$)`)
	// namedDate finds a date with a month's name. That needs a day or a year beside it, or it could be a sender's name.
	namedDate = regexp.MustCompile(`(?i)(^|[^a-z\d])(?:` +
		`(?:` + year + `|` + day + `|[1-9])[-_. ]?` + monthName + `(?:[-_. ]?` + year + `|[-. ]?\d\d)?` +
		`|` + monthName + `[-_. ]?(?:` + year + `|` + day + `|[1-9])(?:[-_. ]?` + year + `)?` +
		`)([^a-z\d]|$)`)
	// dateParts finds the year of a date, and what is on each side of its month.
	dateParts = regexp.MustCompile(`^(\d\d|\d{4})(\D?)\d\d(\D?)\d\d$`)
	// longDate finds a date that no counter is likely to show.
	longDate = regexp.MustCompile(`(?:^|\D)(` + year + `[-_.]?` + month + `[-_.]?` + day + `)`)
)

// maskStamps returns a part of a name without its dates and times, and the day of the first that starts with its year.
// If the name's day is known already, it only masks them.
func maskStamps(text string, known int64) (masked string, day int64) {
	day = known
	text = namedDate.ReplaceAllString(text, "${1}"+anyMark+"${2}")
	for {
		at := stamp.FindStringSubmatchIndex(text)
		if at == nil {
			return masked + text, day
		}
		masked += text[:at[3]]
		end := at[3]
		if day == 0 && at[4] >= 0 {
			day = dayOf(text[at[4]:at[5]])
			masked += markOf(text[at[4]:at[5]])
			end = at[5]
		}
		if end < at[6] {
			masked += anyMark
		}
		text = text[at[6]:]
	}
}

// markOf returns what stands for a date that starts with its year.
func markOf(date string) string {
	layout := dayLayout
	if parts := dateParts.FindStringSubmatch(date); parts != nil {
		layout = "2006"[len("2006")-len(parts[1]):] + parts[2] + "01" + parts[3] + "02"
	}
	return dayMark + layout + layoutEnd
}

// withDay writes a day in place of its mark, as the sender does.
func withDay(sender string, day int64) string {
	before, rest, found := strings.Cut(sender, dayMark)
	if !found {
		return sender
	}
	layout, after, _ := strings.Cut(rest, layoutEnd)
	digits := fmt.Sprintf("%08d", day)
	parts := strings.NewReplacer("2006", digits[:4], "06", digits[2:4], "01", digits[4:6], "02", digits[6:])
	return before + parts.Replace(layout) + after
}

// dayOf returns a date that starts with its year as 20260331, or 0.
func dayOf(text string) int64 {
	digits := strings.NewReplacer("-", "", "_", "", ".", "", "/", "").Replace(text)
	if len(digits) == len("260331") {
		digits = "20" + digits
	}
	date, err := time.Parse(dayLayout, digits)
	if err != nil {
		return 0
	}
	return sequence.DayOf(date)
}

const (
	dayLayout   = "20060102"
	secondsADay = int64(24 * time.Hour / time.Second)
)

// isInDate reports whether a part of a name overlaps a date.
func isInDate(name string, from, to int) bool {
	return slices.ContainsFunc(longDate.FindAllStringSubmatchIndex(name, -1), func(at []int) bool { return from < at[3] && to > at[2] })
}

// isInStamp reports whether a part of a name overlaps anything that may be a date or a time.
func isInStamp(name string, from, to int) bool {
	overlaps := func(at []int) bool { return from < at[len(at)-2] && to > at[3] }
	return slices.ContainsFunc(stamp.FindAllStringSubmatchIndex(name, -1), overlaps) ||
		slices.ContainsFunc(namedDate.FindAllStringSubmatchIndex(name, -1), overlaps)
}
