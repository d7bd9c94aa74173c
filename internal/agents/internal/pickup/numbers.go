package pickup

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/sequence"
	"github.com/weir/weir/internal/sequence/watch"
	"github.com/weir/weir/pkg/agent"
)

// fileNumbers implements [watch.Numbering] for the names of files.
type fileNumbers struct {
	pattern *regexp.Regexp
	wrap    int64
	folder  Folder
	// These are the indexes of the groups. Those of sender and day are -1 if there is none.
	number, sender, day int
}

func newFileNumbers(pattern string, wrap int64, in Folder) (watch.Numbering, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, agent.Mistakef("sequence", `sequence must be a regular expression such as '^CDR_(\d+)': %v`, err)
	}
	f := &fileNumbers{pattern: compiled, wrap: wrap, folder: in}
	f.number = compiled.SubexpIndex("number")
	f.sender = compiled.SubexpIndex("sender")
	f.day = compiled.SubexpIndex("day")
	var others []int
	for i, name := range compiled.SubexpNames()[1:] {
		if name == "" || compiled.NumSubexp() == 1 && f.sender < 0 && f.day < 0 {
			others = append(others, i+1)
		} else if name != "number" && name != "sender" && name != "day" {
			return nil, agent.Mistakef("sequence", "sequence has a group named %s; the names are number, sender and day", name)
		}
	}
	if f.number < 0 && len(others) != 1 {
		return nil, agent.Mistakef("sequence", `sequence needs the number in its one group, such as '^CDR_(\d+)', or in a group (?P<number>\d+)`)
	}
	if f.number < 0 {
		f.number = others[0]
	}
	return f, CheckWrap(wrap)
}

// CheckWrap refuses a setting wrap that no counter can have.
func CheckWrap(wrap int64) error {
	if wrap != 0 && (wrap < 9 || wrap > sequence.MaxNumber) {
		return agent.Mistakef("wrap", "wrap is the counter's highest number, such as 9999: at least 9, and of at most 18 digits")
	}
	return nil
}

func (f *fileNumbers) Meaning() string {
	return fmt.Sprintf("files like %s up to %d", f.pattern, f.wrap)
}

func (f *fileNumbers) Counter() sequence.Counter {
	return sequence.Counter{Wrap: f.wrap, Daily: f.day >= 0, MayBeDates: f.guesses() && f.wrap == 0}
}

func (f *fileNumbers) Strangers() string {
	return "no two files seem to be of one sender, since their names differ in more than a number and a time, so no gap can be found; " +
		"give sequence a group (?P<sender>...), which may be empty"
}

func (f *fileNumbers) Sightings(a *batch.Audit) ([]sequence.Sighting, watch.Doubt) {
	file := f.folder.fileOf(a)
	if file == "" {
		return nil, watch.Doubt{}
	}
	sighting, doubt := f.read(file)
	if doubt.Message != "" {
		doubt.Message = a.Source + " " + doubt.Message
	}
	if sighting.Seen == nil {
		return nil, doubt
	}
	sighting.Fresh = a.From == 0 && a.To > 0 && strings.HasSuffix(a.Source, file) // the files of an archive share its number
	return []sequence.Sighting{sighting}, doubt
}

// read finds the number in a file's name, and the sender and the day in the rest.
func (f *fileNumbers) read(file string) (s sequence.Sighting, _ watch.Doubt) {
	uncounted := func(kind, why string) watch.Doubt {
		return watch.Doubt{Kind: kind, Message: why + ", so it and others like it are not checked for gaps"}
	}
	folder, name := path.Split(file)
	at, doubt := f.choose(name)
	if at == nil {
		return s, uncounted("no match", "has no number where sequence looks for one")
	}
	text := group(name, at, f.number)
	sender, dated := f.senderOf(folder, name, at)
	s = sequence.Sighting{Sender: sender, Day: dated.day, Readings: dated.readings}
	if dated.clock != "" && f.sender < 0 {
		s.Stamp = fmt.Sprint(dated.day, dated.clock)
	}
	parsed, err := strconv.ParseUint(text, 10, 64)
	number := int64(parsed)
	layout := parseDate(text).layout
	date, dateErr := time.Parse(layout, text)
	isDate := f.guesses() && isInDate(name, at[2*f.number], at[2*f.number+1]) && !mayBeCounter(name, text)
	switch {
	case isDate && dateErr == nil && dateMarks[layout] != "" && f.wrap == 0:
		number = date.Unix() / secondsADay
		s.Sender = strings.Replace(s.Sender, numberMark, dateMarks[layout], 1)
	case isDate:
		doubt = uncounted("date", fmt.Sprintf("has %s where sequence looks for a number, which seems to be a time", text))
		doubt.Message += "; if it is a number, name the group (?P<number>...)"
		return s, doubt
	case err != nil || parsed > sequence.MaxNumber:
		return s, uncounted("no number", fmt.Sprintf("has %q where sequence looks for a number of up to 18 digits", text))
	case f.wrap > 0 && number > f.wrap:
		return s, uncounted("above wrap", fmt.Sprintf("has the number %d, which is above wrap", number))
	case f.day >= 0 && s.Day == 0:
		return s, uncounted("no day", fmt.Sprintf("has %q where sequence looks for a day such as 20260331", group(name, at, f.day)))
	default:
		s.Digits = min(len(text), len(strconv.Itoa(sequence.MaxNumber)))
		s.Padded = len(text) > 1 && text[0] == '0'
	}
	s.Seen = sequence.Set{{Lo: number, Hi: number}}
	return s, doubt
}

// guesses reports whether the pattern may have been written without a thought of the other digits in a name.
func (f *fileNumbers) guesses() bool {
	return f.pattern.NumSubexp() == 1 && f.pattern.SubexpNames()[1] != "number"
}

// senderOf returns the name that all files of a sender share, and the date that this one has.
func (f *fileNumbers) senderOf(folder, name string, at []int) (sender string, d date) {
	from, to := at[2*f.number], at[2*f.number+1]
	before := folder + name[:from]
	after := strings.TrimSuffix(strings.TrimSuffix(name[to:], ".gz"), ".zst")
	if f.guesses() && parseDate(name[from:to]).day != 0 {
		before = maskWordsBefore(before)
		after = maskWordsAfter(after)
	}
	rest := before + numberMark + after
	plain := withPlainDates(rest)
	d = dateIn(plain)
	sender = maskStamps(plain, d)
	if text := group(name, at, f.day); f.day >= 0 && !parseDate(text).isSame(d) { // it is joined to other digits, or is not the first date
		d = parseDate(text)
		plain = withPlainDates(strings.Replace(rest, text, d.mark(), 1))
		sender = maskStamps(plain, date{})
	}
	if f.sender < 0 {
		return sender, d
	}
	if d.readings == nil {
		d.layout = dayLayout
	}
	parts := []string{group(name, at, f.sender), d.mark(), numberMark}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == d.mark() && d.day == 0 })
	return strings.Join(parts, ":"), d
}

func group(name string, at []int, index int) string {
	if index < 0 || at[2*index] < 0 {
		return ""
	}
	return name[at[2*index]:at[2*index+1]]
}

func (f *fileNumbers) Label(sender string, day, from, to int64, digits int) string {
	span := func(write func(int64) string) string {
		if from == to {
			return write(from)
		}
		return write(from) + ".." + write(to)
	}
	spans := []string{numberMark, span(func(n int64) string { return fmt.Sprintf("%0*d", digits, n) })}
	for layout, mark := range dateMarks {
		spans = append(spans, mark, span(func(n int64) string { return time.Unix(n*secondsADay, 0).UTC().Format(layout) }))
	}
	return f.folder.prefix() + strings.NewReplacer(spans...).Replace(withDay(sender, day))
}
