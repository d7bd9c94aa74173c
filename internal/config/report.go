package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxQuoted is the longest line that a report quotes.
const maxQuoted = 240

// Finding is a mistake or a warning, with its place.
type Finding struct {
	File         string
	Line, Column int
	Message      string
	Warning      bool
	// Quote is the line itself.
	Quote string

	standsAlone bool // the message needs no owner before it
}

func (f Finding) String() string {
	text := f.File
	if f.Line > 0 {
		text += fmt.Sprintf(":%d:%d", f.Line, max(f.Column, 1))
	}
	if f.Warning {
		text += ": warning"
	}
	text += ": " + f.Message
	if f.Quote == "" {
		return text
	}
	quote := []rune(f.Quote)
	indent := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, string(quote[:min(max(f.Column-1, 0), len(quote))]))
	return text + "\n    " + f.Quote + "\n    " + indent + "^"
}

// Report is all that was found in a document and those it names, in the order of its files.
type Report []Finding

func (r Report) Error() string {
	lines := make([]string, len(r))
	for i, finding := range r {
		lines[i] = finding.String()
	}
	return strings.Join(lines, "\n")
}

// HasMistakes reports whether any finding is more than a warning.
func (r Report) HasMistakes() bool {
	return slices.ContainsFunc(r, func(f Finding) bool { return !f.Warning })
}

// Finish sorts the findings, with those in the file named first at the top, and
// quotes their lines.
func (r *Report) Finish(first string) {
	later := func(f Finding) string { return strings.TrimSuffix(filepath.Base(f.File), first) }
	slices.SortStableFunc(*r, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(later(a), later(b)), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	*r = slices.Compact(*r)
	files := map[string][]string{}
	for i, f := range *r {
		if files[f.File] == nil && f.Line > 0 {
			content, _ := os.ReadFile(f.File) // a finding is of use without its line
			files[f.File] = strings.Split(strings.TrimPrefix(string(content), "\uFEFF"), "\n")
		}
		if lines := files[f.File]; f.Line > 0 && f.Line <= len(lines) && len(lines[f.Line-1]) <= maxQuoted {
			(*r)[i].Quote = strings.TrimRight(lines[f.Line-1], "\r")
		}
	}
}
