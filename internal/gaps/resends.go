package gaps

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sequence"
)

var (
	// resendMark finds what people and programs add to the name of a file that is sent again. Its group is the extensions.
	resendMark = regexp.MustCompile(`(?i)(?: ?\(\d+\)|[ _.-]+(?:copy|re-?sen[dt]|retry)[ _-]?\d*)+((?:\.[a-z]\w*)*)$`)
	extensions = regexp.MustCompile(`(?i)(?:\.[a-z]\w*){1,2}$`)
	archive    = regexp.MustCompile(`(?i)\.(?:zip|tar|tgz|gz|zst|bz2)$`)
)

// Stem returns what a file's name keeps however it is packed or marked when it is sent again.
func Stem(name string) string {
	name = resendMark.ReplaceAllString(name, "$1")
	return strings.ToLower(archive.ReplaceAllString(name, ""))
}

// asFirstSent gives the sighting of a file the sender that it would have had under its usual name.
func (n *numbers) asFirstSent(s sequence.Sighting) sequence.Sighting {
	if resendMark.MatchString(s.Sender) {
		s.Sender = resendMark.ReplaceAllString(s.Sender, "$1")
		s.Fresh = false
	}
	if n.Series[s.Sender] != nil {
		return s
	}
	known := slices.Collect(maps.Keys(n.Series))
	known = slices.DeleteFunc(known, func(sender string) bool { return !areAlike(sender, s.Sender) })
	if len(known) == 1 {
		s.Sender = known[0]
	}
	return s
}

// areAlike reports whether two names differ only in case or packing. Other extensions may be streams of their own.
func areAlike(a, b string) bool {
	if archive.MatchString(a) || archive.MatchString(b) {
		a = extensions.ReplaceAllString(a, "")
		b = extensions.ReplaceAllString(b, "")
	}
	return strings.EqualFold(a, b)
}
