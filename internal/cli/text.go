package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// printable keeps users' text on one line, and from steering the terminal.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

// nearby spells a path from the working folder, if it lies below that.
func nearby(path string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}

var shellSafe = regexp.MustCompile(`^[\w./:@=+-]+$`)

// shellWord quotes a word of a command that the user is to type.
func shellWord(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(printable(word), "'", `'\''`) + "'"
}

func count(n int64, singular, plural string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), singular, plural)
}

func printJSON(to io.Writer, value any) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printLines prints a line for each row: what show returns if that is a string, or
// else its JSON. If there are no rows, it says so on stderr.
func printLines[T any](a *app, rows iter.Seq2[T, error], ifNone string, show func(T) any) (err error) {
	out := bufio.NewWriter(a.stdout)
	defer func() { err = errors.Join(err, out.Flush()) }()
	none := true
	for row, err := range rows {
		if none = false; err != nil {
			return err
		}
		switch line := show(row).(type) {
		case string:
			_, err = fmt.Fprintln(out, line)
		default:
			err = printJSON(out, line)
		}
		if err != nil {
			return err
		}
	}
	if none {
		fmt.Fprintln(a.stderr, ifNone)
	}
	return nil
}
