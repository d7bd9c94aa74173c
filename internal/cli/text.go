package cli

import (
	"encoding/json"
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

// oneLine joins the lines of a message, for a cell of a table.
func oneLine(message string) string {
	return strings.NewReplacer(":\n", ": ", "\n", "; ").Replace(strings.TrimSpace(message))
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

// watchEach shows see each thing on its way.
func watchEach[T any](things iter.Seq2[T, error], see func(T)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for thing, err := range things {
			if err == nil {
				see(thing)
			}
			if !yield(thing, err) {
				return
			}
		}
	}
}
