package pickup

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// In the name that all of a sender's files share, these stand for what differs between them. No file's name has a NUL.
const (
	numberMark = "\x00n"
	// dayMark is followed by the layout in which the name has its day, and by layoutEnd.
	dayMark   = "\x00d"
	layoutEnd = "\x00e"
	anyMark   = "*"
)

// dateMarks holds those of a number that is a date, by its layout.
var dateMarks = map[string]string{dayLayout: "\x00c", time.DateOnly: "\x00i"}

const (
	year  = `(?:19|20)\d\d`
	month = `(?:0[1-9]|1[0-2])`
	day   = `(?:0[1-9]|[12]\d|3[01])`
	hour  = `(?:[01]\d|2[0-3])`

	shortMonth = `(?:` + month + `|[1-9])`
	shortDay   = `(?:` + day + `|[1-9])`

	// monthName is in English, in full or short.
	monthName = `(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)`
	// zonedClock is a time with an offset, as in ISO 8601 or 3GPP TS 32.297. After any other, -0500 could be a sender's number.
	zonedClock = `(?:T|_-_)` + hour + `(?::?[0-5]\d){1,2}[+-][01]\d:?(?:00|30|45)`
	// clock is a time that follows a date. An hour alone must be joined to it, or it could be a sender's number.
	clock = `(?:` + zonedClock + `|[T_. -]?` + hour + `[:_.-]?[0-5]\d(?:[:_.-]?[0-5]\d(?:\.?\d{3,9})?)?(?:Z|\+\d\d:?\d\d)?|T?` + hour + `)`
)

var (
	// stamp finds a date with its time. The groups are what precedes it, a date that has a day, and what follows it all.
	stamp = regexp.MustCompile(`(^|\D)(?:(` + yearFirst + `|` + shortYearFirst + `|` + yearLast + `|` + shortYearLast + `)` + clock + `?` +
		`|20[23]\d[-_.]?` + month +
		`|[12]\d{9}(?:\d{3})?` + // seconds or milliseconds since 1970
		`|` + hour + `(?:(?:[0-5]\d){2}|(?:[:-][0-5]\d){2}))(\D|$)`)
	// namedDate finds a date with a month's name. That needs a day or a year beside it, or it could be a sender's name.
	namedDate = regexp.MustCompile(`(?i)(^|[^a-z\d\x00])(?:` +
		`(?:` + year + `|` + shortDay + `)[-_. ]?` + monthName + `(?:[-_. ]?` + year + `|[-. ]?\d\d)?` +
		`|` + monthName + `[-_. ]?(?:` + year + `|` + shortDay + `)(?:[-_. ]?` + year + `)?` +
		`)([^a-z\d]|$)`)
	// datedFolders finds a folder for a year, and those for its month, day and hour. The groups are what precedes them, and the first three.
	datedFolders = regexp.MustCompile(`(?i)(^|/)(?:year=)?(20[23]\d)/(?:(?:month=)?(\d\d?|` + monthName + `)/(?:(?:day=)?(\d\d?)/(?:(?:hour=)?\d\d?/)?)?)?`)
	// longDate finds a date that no counter is likely to show.
	longDate = regexp.MustCompile(`(?:^|\D)(` + year + `(?:` + month + day + `|[-_.]` + month + `[-_.]` + day + `))`)
	// bareClock is a time that could as well be a sender's number.
	bareClock = regexp.MustCompile(`^[-_. ]\d{4}$`)
	// joinedDate finds one of eight digits after a separator.
	joinedDate = regexp.MustCompile(`\D` + year + month + day)
	// separatedDate finds one whose day and month need no leading zero. The groups are what precedes it, the date, and what follows.
	separatedDate = regexp.MustCompile(`(^|\D)(` + year + `[-.]` + shortMonth + `[-.]` + shortDay +
		`|(?:` + shortDay + `[-.]` + shortMonth + `|` + shortMonth + `[-.]` + shortDay + `)[-.]` + year + `)(\D|$)`)
)

// findStamp returns the groups of the first [stamp]. In sw_10_01_20260330 that is not 10_01_2026 with a time.
func findStamp(text string) []int {
	at := stamp.FindStringSubmatchIndex(text)
	if at == nil {
		return nil
	}
	joined := joinedDate.FindStringIndex(text[at[3]:at[6]])
	if joined == nil || at[3]+joined[0] >= at[5] {
		return at
	}
	skipped := at[3] + joined[0]
	return stamp.FindStringSubmatchIndex(strings.Repeat(" ", skipped) + text[skipped:]) // the spaces keep the offsets
}

// maskStamps returns a text from [withPlainDates] without its dates and times. If kept is among them, that has its mark.
func maskStamps(text string, kept date) (masked string) {
	for at := findStamp(text); at != nil; at = findStamp(text) {
		masked += maskWordsBefore(text[:at[3]])
		end := at[3]
		if kept.day != 0 && parseDate(group(text, at, 2)).isSame(kept) {
			masked += kept.mark()
			end = at[5]
			kept = date{}
		}
		if end < at[6] {
			masked += anyMark
		}
		text = maskWordsAfter(text[at[6]:])
	}
	return masked + text
}

// dateIn returns the date of a text from [withPlainDates]: the first of those that are most surely one.
func dateIn(text string) (best date) {
	for at := findStamp(text); at != nil; at = findStamp(text) {
		if d := parseDate(group(text, at, 2)); d.day != 0 && (best.day == 0 || d.rank < best.rank) {
			best = d
			best.clock = bareClock.FindString(text[at[5]:at[6]])
		}
		text = text[at[6]:]
	}
	return best
}

// withPlainDates writes each date in digits, with two for its month and its day.
func withPlainDates(text string) string {
	text = maskNamedDates(maskDatedFolders(text))
	at := findSeparatedDate(text)
	if at == nil {
		return text
	}
	padded := digitRun.ReplaceAllStringFunc(text[at[0]:at[1]], func(digits string) string { return fmt.Sprintf("%02s", digits) })
	return text[:at[0]] + padded + text[at[1]:]
}

// findSeparatedDate returns the bounds of one, or nil. There is none beside a long date, as in sw-1-12-2026-03-31.
func findSeparatedDate(text string) []int {
	at := separatedDate.FindStringSubmatchIndex(text)
	if at == nil || longDate.MatchString(text) {
		return nil
	}
	return at[4:6]
}

// maskDatedFolders writes the folders of a day as 2026/03/31, and masks those of a month or a year.
func maskDatedFolders(text string) string {
	return datedFolders.ReplaceAllStringFunc(text, func(found string) string {
		parts := datedFolders.FindStringSubmatch(found)
		for _, layout := range []string{"2006 1 2", "2006 Jan 2", "2006 January 2"} {
			if t, err := time.Parse(layout, strings.Join(parts[2:], " ")); err == nil {
				return parts[1] + t.Format("2006/01/02/")
			}
		}
		return parts[1] + anyMark + "/"
	})
}

// maskNamedDates writes the dates with a month's name in digits, and masks those that lack a day or a year.
func maskNamedDates(text string) string {
	return namedDate.ReplaceAllStringFunc(text, func(found string) string {
		around := namedDate.FindStringSubmatch(found)
		named := found[len(around[1]) : len(found)-len(around[2])]
		if digits := inDigits(named); digits != named {
			return around[1] + digits + around[2]
		}
		return around[1] + anyMark + around[2]
	})
}

// isInDate reports whether a part of a name overlaps a date.
func isInDate(name string, from, to int) bool {
	if at := findSeparatedDate(name); at != nil {
		return from < at[1] && to > at[0]
	}
	return slices.ContainsFunc(longDate.FindAllStringSubmatchIndex(name, -1), func(at []int) bool { return from < at[3] && to > at[2] })
}

// mayBeCounter reports whether a number is only the year of a separated date, as a counter in sw-1-2-2001 seems to be.
func mayBeCounter(name, number string) bool {
	return len(number) == len("2001") && findSeparatedDate(name) != nil
}

// isInStamp reports whether a part of a name overlaps anything that may be a date or a time.
func isInStamp(name string, from, to int) bool {
	overlaps := func(at []int) bool { return from < at[len(at)-2] && to > at[3] }
	return slices.ContainsFunc(stamp.FindAllStringSubmatchIndex(name, -1), overlaps) ||
		slices.ContainsFunc(namedDate.FindAllStringSubmatchIndex(name, -1), overlaps)
}
