package notice

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// pattern is a file's name with * for any text, and placeholders for its date and number.
type pattern struct {
	text string
	// early and late take the first and the last place in a name at which a placeholder fits.
	early, late *regexp.Regexp
}

const monthNames = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"

var placeholders = map[string]string{
	"{date}":   `(?P<year>\d{4})[-_. ]?(?P<month>\d\d)[-_. ]?(?P<day>\d\d)`,
	"{year}":   `(?P<year>\d{4})`,
	"{month}":  `(?P<month>\d\d|` + monthNames + `)`,
	"{day}":    `(?P<day>\d\d)`,
	"{number}": `(?P<number>\d{1,18})`,
}

var token = regexp.MustCompile(`\*+|\{[^{}]*\}|[^*{]+|\{`)

func parsePattern(text string) (p pattern, err error) {
	p.text = text
	expression, err := translate(token.FindAllString(text, -1))
	if err != nil {
		return p, err
	}
	var earlyErr, lateErr error
	p.early, earlyErr = regexp.Compile("(?isU)^" + expression + "$")
	p.late, lateErr = regexp.Compile("(?is)^" + expression + "$")
	if earlyErr != nil || lateErr != nil {
		return p, errors.New("is not the name of a file")
	}
	parts := slices.Sorted(slices.Values(p.late.SubexpNames()[1:]))
	if given := strings.Join(parts, " "); given != "day month year" && given != "day month number year" {
		return p, errors.New("needs the notice's date once, as {date} or as {day}, {month} and {year}, and may have one {number}")
	}
	return p, nil
}

func translate(tokens []string) (string, error) {
	isPlaceholder := func(i int) bool { return i >= 0 && i < len(tokens) && placeholders[tokens[i]] != "" }
	var expression strings.Builder
	for i, text := range tokens {
		switch {
		case isPlaceholder(i):
			expression.WriteString(placeholders[text])
		case text[0] == '{':
			return "", fmt.Errorf("has %s, which is none of {date}, {year}, {month}, {day} and {number}", text)
		case text[0] == '*':
			expression.WriteString(anyText(isPlaceholder(i-1), isPlaceholder(i+1)))
		default:
			expression.WriteString(regexp.QuoteMeta(text))
		}
	}
	return expression.String(), nil
}

// anyText is the expression of a star. It leaves a placeholder beside it all of its
// digits, so that no date is cut out of a longer number.
func anyText(follows, precedes bool) string {
	switch {
	case follows && precedes:
		return `\D(?:.*\D)?`
	case follows:
		return `(?:\D.*)?`
	case precedes:
		return `(?:.*\D)?`
	}
	return `.*`
}

func (p pattern) String() string { return p.text }

func (p pattern) fits(name string) bool { return p.late.MatchString(name) }

// read takes a name that fits.
func (p pattern) read(name string) (Label, error) {
	early, err := labelOf(p.early, name)
	if err != nil {
		return Label{}, err
	}
	late, err := labelOf(p.late, name)
	if err == nil && early.Compare(late) != 0 {
		err = fmt.Errorf("the name fits %s in two ways, with another date or number; rename the file, or narrow the pattern", p)
	}
	return late, err
}

func labelOf(expression *regexp.Regexp, name string) (label Label, err error) {
	parts := expression.FindStringSubmatch(name)
	part := func(name string) string { return parts[expression.SubexpIndex(name)] }
	month, layout := part("month"), time.DateOnly
	if len(month) > 2 {
		month = month[:3]
		layout = "2006-Jan-02"
	}
	date := part("year") + "-" + month + "-" + part("day")
	if label.Day, err = time.Parse(layout, date); err != nil {
		return label, fmt.Errorf("the name gives the date %s, which no calendar has; rename the file, or correct the pattern", date)
	}
	if expression.SubexpIndex("number") >= 0 {
		label.Number, err = strconv.ParseInt(part("number"), 10, 64)
	}
	return label, err
}
