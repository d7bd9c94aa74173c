package cli

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
)

// rowsPerBlock is how many rows share their columns' widths, and so are held at a time.
const rowsPerBlock = 1000

// listing prints things of one kind: as a table, or as one JSON object each.
type listing[T any] struct {
	*app
	json bool
	// header is the names of the columns. If it is empty, each thing is one line.
	header, ifNone string
	cells          func(T) []any
}

func newListing[T any](a *app, command *cobra.Command, header, ifNone string, cells func(T) []any) *listing[T] {
	l := &listing[T]{app: a, header: header, ifNone: ifNone, cells: cells}
	command.Flags().BoolVar(&l.json, "json", false, "print one JSON object for each")
	return l
}

func (l *listing[T]) print(things iter.Seq2[T, error]) (err error) {
	out := bufio.NewWriter(l.stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer func() { err = errors.Join(err, table.Flush(), out.Flush()) }()
	rows := 0
	for thing, err := range things {
		rows++
		if err == nil && l.json {
			err = printJSON(out, thing)
		} else if err == nil {
			if rows == 1 && l.header != "" {
				fmt.Fprintln(table, strings.ReplaceAll(l.header, " ", "\t"))
			}
			fmt.Fprintln(table, strings.TrimRight(strings.Join(spell(l.cells(thing)), "\t"), "\t"))
			if rows%rowsPerBlock == 0 {
				err = table.Flush()
			}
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

// printAll is print for things that a call has returned.
func (l *listing[T]) printAll(things []T, err error) error {
	if err != nil {
		return err
	}
	return l.print(func(yield func(T, error) bool) {
		for i := 0; i < len(things) && yield(things[i], nil); i++ {
		}
	})
}

func spell(cells []any) []string {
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
func (a *app) say(failure error, format string, args ...any) error {
	if failure != nil {
		return failure
	}
	_, err := fmt.Fprintln(a.stdout, printableLines(fmt.Sprintf(format, args...)))
	return err
}
