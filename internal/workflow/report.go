package workflow

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/agent"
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

// Report is all that was found in a workflow, in the order of its files.
type Report []Finding

func (r Report) Error() string {
	lines := make([]string, len(r))
	for i, finding := range r {
		lines[i] = finding.String()
	}
	return strings.Join(lines, "\n")
}

func (r Report) hasMistakes() bool {
	return slices.ContainsFunc(r, func(f Finding) bool { return !f.Warning })
}

// finish sorts the findings and quotes their lines.
func (r *Report) finish() {
	later := func(f Finding) string { return strings.TrimSuffix(filepath.Base(f.File), FileName) }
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

func (l *loader) errorf(v *value, format string, args ...any) {
	l.report = append(l.report, Finding{
		File: filepath.Join(l.shownDir, FileName), Line: v.line, Column: v.column, Message: fmt.Sprintf(format, args...),
	})
}

// place reports a mistake that an agent or a table found in its settings.
func (l *loader) place(owner string, head *value, settings places, m agent.Mistake) {
	if m.File != "" {
		if inside, err := filepath.Rel(l.source, m.File); err == nil && filepath.IsLocal(inside) {
			m.File = filepath.Join(l.shownDir, inside)
		}
		l.report = append(l.report, Finding{File: m.File, Line: m.Line, Column: m.Column, Message: m.Message})
		return
	}
	setting, _, _ := strings.Cut(m.Setting, ".")
	if settings.refused[setting] {
		return // the agent saw no value, and the cause has been reported
	}
	spot := *cmp.Or(settings.values[m.Setting], settings.values[setting], head)
	if m.Line <= 1 && m.Column > 0 && !strings.Contains(spot.text, "\n") {
		spot.column += m.Column - 1
	}
	l.errorf(&spot, "%s: %s", owner, m.Message)
}
