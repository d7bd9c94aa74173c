package pickup

import "regexp"

const weekday = `(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)`

// maskBetween replaces what lies between the two groups of a match.
const maskBetween = "${1}" + anyMark + "${2}"

// These words change with a date. Anywhere but beside one, they could be a sender's name.
var (
	weekdayBefore = regexp.MustCompile(`(?i)(^|[^a-z\x00])` + weekday + `([-_., ]{0,2})$`)
	// wordsAfter holds a weekday, and the parts of a time zone that summer changes. Each keeps its two groups.
	wordsAfter = []*regexp.Regexp{
		regexp.MustCompile(`(?i)^([-_., ]{0,2})(?:` + weekday + `|bst|(?:gmt|utc)(?:[+-]\d\d?(?::?\d\d)?)?)([^a-z]|$)`),
		regexp.MustCompile(`(?i)^([-_. ]?[cemw]e)s?([tz](?:[^a-z]|$))`),
		regexp.MustCompile(`(?i)^([-_. ]?(?:[acemnp]|a[cek]|nz))[ds](t(?:[^a-z]|$))`),
	}
)

// maskWordsBefore is for the text that a date follows.
func maskWordsBefore(text string) string { return weekdayBefore.ReplaceAllString(text, maskBetween) }

// maskWordsAfter is for the text that follows a date or a time. It leaves enough of a zone to tell EST from PST.
func maskWordsAfter(text string) string {
	for _, word := range wordsAfter {
		text = word.ReplaceAllString(text, maskBetween)
	}
	return text
}
