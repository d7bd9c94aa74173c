package delimited

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

var errNULs = errors.New("the header holds NUL bytes, as in UTF-16 with no byte order mark; save the file as UTF-8 text")

// ExplainHeader returns the [*format.SourceError] for a present row that fault
// keeps from being the header of t, with the settings that would find the header.
func (r *Rows) ExplainHeader(t *udr.Type, cells []string, fault error) error {
	missing, lacksColumn := errors.AsType[*missingError](fault)
	switch {
	case strings.Contains(r.text, "\x00"):
		return r.Fail(errNULs)
	case lacksColumn && len(cells) == 1:
		fault = fmt.Errorf("%w but found one column, %s", fault, format.Quote(cells[0]))
	case lacksColumn:
		fault = fmt.Errorf("%w but found %s", fault, format.Quote(r.text))
	case cells != nil:
		return r.Fail(fault)
	}
	if settings := r.settingsThatFindHeader(t); settings != "" {
		return r.Fail(fmt.Errorf("%w; set %s", fault, settings))
	}
	if lacksColumn {
		if name, near := suggest.Closest(missing.field, missing.spare); near {
			return r.Fail(fmt.Errorf("%w; if %s is that column, rename it", fault, format.Quote(name)))
		}
		if len(missing.spare) < len(cells) {
			return r.Fail(fmt.Errorf("%w; add or rename the column, or change what is declared under columns or types", fault))
		}
	}
	if hint := r.separatorHint(len(cells) + 1); hint != "" {
		return r.Fail(fmt.Errorf("%w%s", fault, hint))
	}
	return r.Fail(fmt.Errorf("%w; the first line must name the columns: add a header, or set skip_lines to pass over a title", fault))
}

func (r *Rows) settingsThatFindHeader(t *udr.Type) string {
	if t == nil {
		return ""
	}
	first := r.lines.Line()
	ahead, _ := r.lines.Ahead(longestTitle)
	for i, line := range ahead {
		for _, separator := range append([]byte{r.splitter.separator}, usualSeparators...) {
			if layout, _ := Match(t, r.cut(line, separator)); layout == nil {
				continue
			}
			var settings []string
			if separator != r.splitter.separator {
				settings = append(settings, separatorSetting(separator))
			}
			if i > 0 {
				settings = append(settings, fmt.Sprintf("skip_lines: %d", first+int64(i)-1))
			}
			return strings.Join(settings, " and ")
		}
	}
	return ""
}

// separatorHint returns the end of a message that names another separator, if
// one cuts the present row into at least so many cells.
func (r *Rows) separatorHint(atLeast int) string {
	for _, separator := range []byte(usualSeparators) {
		if separator == r.splitter.separator {
			continue
		}
		if len(r.cut(r.text, separator)) >= max(atLeast, 2) {
			return "; set " + separatorSetting(separator)
		}
	}
	return ""
}

// CheckUntypedHeader refuses a header that no type can vouch for, if it shows
// that the file is written in another way than the settings say.
func (r *Rows) CheckUntypedHeader(cells []string) error {
	if strings.Contains(r.text, "\x00") {
		return errNULs
	}
	if len(cells) > 3 && strings.Join(cells[1:], "") == "" {
		return fmt.Errorf("only one of %d columns has a name, %s; if it is a title, set skip_lines, or else set columns", len(cells), format.Quote(cells[0]))
	}
	if hint := r.separatorHint(len(cells)); hint != "" && !r.dialect.separatorSet && r.state.Separator == 0 {
		return fmt.Errorf(`found %s in %s%s, or else separator: ","`, countColumns(len(cells)), format.Quote(r.text), hint)
	}
	return nil
}

func (r *Rows) widthFault(expected, found int) error {
	return fmt.Errorf("expected %s but found %d%s", countColumns(expected), found, r.widthHint(expected, found))
}

func (r *Rows) widthHint(expected, found int) string {
	switch hint := r.separatorHint(expected); {
	case hint != "" && found < expected:
		return hint
	case expected == 1:
		return "; if the first line is a title, set skip_lines"
	case found > expected:
		return fmt.Sprintf("; put quotes round a cell that holds %q", string(r.splitter.separator))
	}
	return " in " + format.Quote(r.text)
}

func separatorSetting(separator byte) string {
	if separator == '\t' {
		return "separator: tab"
	}
	return fmt.Sprintf("separator: %q", string(separator))
}

func countColumns(n int) string {
	if n == 1 {
		return "one column"
	}
	return fmt.Sprintf("%d columns", n)
}
