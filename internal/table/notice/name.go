package notice

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/pkg/agent"
)

var strays = []string{".*", "~$*", "#*#", "*~", "*.tmp", "*.temp", "*.swp", "*.bak", "*.part", "*.filepart", "*.crdownload", "thumbs.db", "desktop.ini"}

// IsStray reports whether a file is hidden, or a lock, a backup or an unfinished copy that a program has left.
func IsStray(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(strays, func(pattern string) bool {
		fits, _ := filepath.Match(pattern, name) // the patterns are valid
		return fits
	})
}

// Label is what its name says of a notice.
type Label struct {
	// Full means that it is an A-Z, which lists every code.
	Full bool
	// Day is its date, as midnight in UTC.
	Day time.Time
	// Number orders the notices of one day. It is 0 if the name has none.
	Number int64
}

// Compare orders two notices as the carrier issued them, and returns 0 if their names do not tell.
func (l Label) Compare(other Label) int {
	return cmp.Or(l.Day.Compare(other.Day), cmp.Compare(l.Number, other.Number))
}

// Naming is how a carrier's notices are named.
type Naming struct{ full, partial []pattern }

// NewNaming reads the patterns of the settings full and partial. The error joins the [*agent.Mistake]s in them.
func NewNaming(full, partial []string) (n Naming, _ error) {
	var fullErr, partialErr error
	n.full, fullErr = parsePatterns("full", full)
	n.partial, partialErr = parsePatterns("partial", partial)
	return n, errors.Join(fullErr, partialErr)
}

func parsePatterns(setting string, texts []string) (patterns []pattern, mistakes error) {
	for i, text := range texts {
		p, err := parsePattern(text)
		if err != nil {
			mistakes = errors.Join(mistakes, agent.Mistakef(setting+"."+strconv.Itoa(i), "the pattern %q %v", text, err))
			continue
		}
		patterns = append(patterns, p)
	}
	return patterns, mistakes
}

// Read returns what a file's name says. It guesses nothing.
func (n Naming) Read(name string) (Label, error) {
	fits := func(p pattern) bool { return p.fits(name) }
	full := slices.IndexFunc(n.full, fits)
	partial := slices.IndexFunc(n.partial, fits)
	switch {
	case full >= 0 && partial >= 0:
		return Label{}, fmt.Errorf("the name fits both full (%s) and partial (%s); rename the file, or narrow a pattern", n.full[full], n.partial[partial])
	case full >= 0:
		label, err := n.full[full].read(name)
		label.Full = true
		return label, err
	case partial >= 0:
		return n.partial[partial].read(name)
	}
	return Label{}, fmt.Errorf("the name fits neither full (%s) nor partial (%s); rename the file, or move it out of the folder", list(n.full), list(n.partial))
}

func list(patterns []pattern) string {
	var texts []string
	for _, p := range patterns {
		texts = append(texts, p.String())
	}
	return cmp.Or(strings.Join(texts, ", "), "not set")
}
