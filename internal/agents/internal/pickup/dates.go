package pickup

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/sequence"
)

const (
	dayLayout   = "20060102"
	secondsADay = int64(24 * time.Hour / time.Second)

	yearFirst = year + `[-_./]?` + month + `[-_./]?` + day
	yearLast  = `(?:` + day + month + `|` + month + day + `|(?:` + day + `[-_.]` + month + `|` + month + `[-_.]` + day + `)[-_.])` + year
	// In these the year has two digits.
	shortYearFirst = `[23]\d(?:` + month + day + `|[-.]` + month + `[-.]` + day + `)`
	shortYearLast  = `(?:` + day + month + `|` + month + day + `|(?:` + day + `[-.]` + month + `|` + month + `[-.]` + day + `)[-.])[23]\d`
)

// spelling is a way to write a date in digits.
type spelling struct {
	pattern *regexp.Regexp
	// fields holds the layouts of its three numbers, as they are taken at first.
	fields [3]string
	// readings is nil if they can be taken in no other way.
	readings []sequence.Reading
}

// spellings is in the order of how surely each is a date.
var spellings = []spelling{
	{regexp.MustCompile(`^` + yearFirst + `$`), [3]string{"2006", "01", "02"}, nil},
	{regexp.MustCompile(`^` + yearLast + `$`), [3]string{"02", "01", "2006"}, []sequence.Reading{sequence.AsSighted, sequence.MonthForDay}},
	{
		regexp.MustCompile(`^(?:` + shortYearFirst + `|` + shortYearLast + `)$`), [3]string{"06", "01", "02"},
		[]sequence.Reading{sequence.AsSighted, sequence.DayMonthYear, sequence.MonthDayYear},
	},
}

// date is one in a file's name. Its day is 0 if there is none.
type date struct {
	// day and readings are as in a [sequence.Sighting].
	day      int64
	readings []sequence.Reading
	layout   string
	// rank is the index of its spelling.
	rank int
	// clock holds four digits that follow it and are taken for its time, if there are any.
	clock string
}

func parseDate(text string) (d date) {
	text = inDigits(text)
	d.rank = slices.IndexFunc(spellings, func(s spelling) bool { return s.pattern.MatchString(text) })
	if d.rank < 0 {
		return date{}
	}
	digits := map[string]string{}
	for _, field := range spellings[d.rank].fields {
		number := strings.TrimLeft(text, "-_./")
		d.layout += text[:len(text)-len(number)] + field
		digits[field] = number[:len(field)]
		text = number[len(field):]
	}
	if short, isShort := digits["06"]; isShort {
		digits["2006"] = "20" + short
	}
	d.day, _ = strconv.ParseInt(digits["2006"]+digits["01"]+digits["02"], 10, 64) // the pattern has only digits there
	d.readings = spellings[d.rank].readings
	return d
}

func (d date) isSame(other date) bool { return d.day == other.day && d.layout == other.layout }

// mark returns what stands for it in the name that a sender's files share.
func (d date) mark() string { return dayMark + d.layout + layoutEnd }

var (
	monthsName = regexp.MustCompile(`(?i)` + monthName)
	digitRun   = regexp.MustCompile(`\d+`)
)

// inDigits writes a date that has a month's name, a day and a year as 2026-03-31. It returns any other text as it is.
func inDigits(text string) string {
	name, numbers := monthsName.FindString(text), digitRun.FindAllString(text, -1)
	if name == "" || len(numbers) != 2 {
		return text
	}
	for _, layout := range []string{"2 2006 Jan", "2006 2 Jan", "2 06 Jan"} {
		if t, err := time.Parse(layout, strings.Join(numbers, " ")+" "+name[:len("Jan")]); err == nil {
			return t.Format(time.DateOnly)
		}
	}
	return text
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
