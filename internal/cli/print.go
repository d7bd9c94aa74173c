package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
)

// rowsPerBlock is how many rows share their columns' widths, and so are held at a time.
const rowsPerBlock = 1000

// listing prints things of one kind: as a table, or as one JSON object each.
type listing[T any] struct {
	*program
	json bool
	// header is the names of the columns. If it is empty, each thing is one line.
	header, ifNone string
	cells          func(T) []any
}

func newListing[T any](p *program, command *cobra.Command, header, ifNone string, cells func(T) []any) *listing[T] {
	l := &listing[T]{program: p, header: header, ifNone: ifNone, cells: cells}
	command.Flags().BoolVar(&l.json, "json", false, "print one JSON object for each")
	return l
}

func (l *listing[T]) print(things iter.Seq2[T, error]) (err error) {
	out := bufio.NewWriter(l.stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer func() { err = errors.Join(err, table.Flush(), out.Flush()) }()
	rows := 0
	for thing, err := range things {
		if err != nil {
			return err
		}
		rows++
		if l.json {
			err = printJSON(out, thing)
		} else {
			err = l.printRow(table, rows, thing)
		}
		if err != nil {
			return err
		}
	}
	if rows == 0 && l.ifNone != "" {
		fmt.Fprintln(l.stderr, l.ifNone)
	}
	return nil
}

func (l *listing[T]) printRow(table *tabwriter.Writer, row int, thing T) error {
	if row == 1 && l.header != "" {
		fmt.Fprintln(table, strings.ReplaceAll(l.header, " ", "\t"))
	}
	fmt.Fprintln(table, strings.TrimRight(strings.Join(formatCells(l.cells(thing)), "\t"), "\t"))
	if row%rowsPerBlock == 0 {
		return table.Flush()
	}
	return nil
}

// printAll prints the things that a call has returned.
func (l *listing[T]) printAll(things []T, err error) error {
	if err != nil {
		return err
	}
	return l.print(each(things))
}

func each[T any](things []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for i := 0; i < len(things) && yield(things[i], nil); i++ {
		}
	}
}

func formatCells(cells []any) []string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if moment, isTime := cell.(time.Time); isTime && moment.IsZero() {
			cell = "-"
		} else if isTime {
			cell = moment.UTC().Format(time.RFC3339)
		}
		texts[i] = printable(fmt.Sprint(cell))
	}
	return texts
}

// say prints the one line that tells how a command went, unless it has failed.
func (p *program) say(failure error, format string, args ...any) error {
	if failure != nil {
		return failure
	}
	_, err := fmt.Fprintln(p.stdout, printableLines(fmt.Sprintf(format, args...)))
	return err
}

func orDash[T comparable](value T) any {
	if value == *new(T) {
		return "-"
	}
	return value
}

// pairs formats a map as NAME=VALUE words.
func pairs(all map[string]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		words = append(words, name+"="+all[name])
	}
	return strings.Join(words, " ")
}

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

// nearby returns a path from the working folder, if it lies below that.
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
