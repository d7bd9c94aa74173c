package pickup

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sequence/watch"
)

var (
	fullClock = regexp.MustCompile(`^` + hour + `[0-5]\d[0-5]\d$`)
	anyClock  = regexp.MustCompile(`^` + hour + `(?:[0-5]\d){1,2}$`)
	// likelyClock leaves out the low numbers, which every counter shows.
	likelyClock = regexp.MustCompile(`^(?:(?:0[1-9]|1\d|2[0-3])[0-5]\d[0-5]\d|(?:1\d|2[0-3])(?:00|15|30|45))$`)
	// youngCounter is as well a time just after midnight.
	youngCounter = regexp.MustCompile(`^00\d\d(?:[1-9]\d|0[1-9])$`)
)

// choose returns the match that has the number. If there are several, it takes the longest that is no date or time.
func (f *fileNumbers) choose(name string) (at []int, doubt watch.Doubt) {
	matches := f.pattern.FindAllStringSubmatchIndex(name, -1)
	matches = slices.DeleteFunc(matches, func(at []int) bool { return at[2*f.number] < 0 })
	if len(matches) == 0 {
		return nil, doubt
	}
	if !f.guesses() {
		return matches[0], doubt
	}
	text := func(at []int) string { return group(name, at, f.number) }
	possible := without(matches, func(at []int) bool { return isInDate(name, at[2], at[3]) })
	if len(possible) == 0 {
		return matches[len(matches)-1], doubt
	}
	likely := without(possible, func(at []int) bool { return isInStamp(name, at[2], at[3]) })
	if len(likely) == 0 {
		return chooseAmongTimes(possible, text, longDate.MatchString(name))
	}
	slices.Reverse(likely) // of those that are as long, the last is the counter and the others name its sender
	chosen := slices.MaxFunc(likely, func(a, b []int) int { return cmp.Compare(a[3]-a[2], b[3]-b[2]) })
	// Four digits after a date may be its time, but as well a counter.
	isRival := func(at []int) bool {
		return at[2] > chosen[2] && len(text(at)) == len("1200") || at[2] < chosen[2] && mayBeSwapped(text(at), text(chosen))
	}
	if len(likely) > 1 || slices.ContainsFunc(possible, isRival) {
		doubt = several(text(chosen))
	}
	return chosen, doubt
}

// chooseAmongTimes is for matches that may each be a time. It goes by their width, which is the same in all of a sender's names.
func chooseAmongTimes(all [][]int, text func([]int) string, isDated bool) (chosen []int, doubt watch.Doubt) {
	likely := without(all, func(at []int) bool { return fullClock.MatchString(text(at)) })
	if len(likely) == 0 {
		likely = all
	}
	chosen = likely[len(likely)-1]
	isRival := func(at []int) bool {
		return at[2] != chosen[2] && (youngCounter.MatchString(text(at)) || mayBeSwapped(text(at), text(chosen)))
	}
	switch {
	case slices.ContainsFunc(all, isRival):
		doubt = several(text(chosen))
	case len(all) == 1 && isDated && likelyClock.MatchString(text(chosen)):
		doubt.Kind = "time"
		doubt.Message = fmt.Sprintf("has %s where sequence looks for a number, which may be a time of day and so give false gaps; "+
			"if it is a number, name the group (?P<number>...), and if the names have none, use expect", text(chosen))
	}
	return chosen, doubt
}

// mayBeSwapped reports whether what is taken for a time may be the counter, and the reverse.
func mayBeSwapped(time, counter string) bool {
	isPlain := strings.HasPrefix(counter, "00") && !strings.HasPrefix(time, "00")
	return len(time) == len(counter) && anyClock.MatchString(time) && anyClock.MatchString(counter) && !isPlain
}

func without(matches [][]int, unwanted func([]int) bool) [][]int {
	return slices.DeleteFunc(slices.Clone(matches), unwanted)
}

func several(taken string) watch.Doubt {
	message := fmt.Sprintf("has several numbers that fit sequence, and %s is taken; if that is wrong, have the pattern fit only one", taken)
	return watch.Doubt{Kind: "several", Message: message}
}
