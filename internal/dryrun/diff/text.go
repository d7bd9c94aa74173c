package diff

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
)

// maxGroups is the most that the text shows of one output.
const maxGroups = 30

// Text formats the report for people.
func (r *Report) Text() string {
	if len(r.Outputs) == 0 {
		return "There is no output to compare.\n"
	}
	var sections []string
	for _, forwarder := range slices.Sorted(maps.Keys(r.Outputs)) {
		var text strings.Builder
		o := r.Outputs[forwarder]
		fmt.Fprintf(&text, "%s: %s added, %s removed, %s changed, %s unchanged\n", forwarder,
			humanize.Comma(o.Added), humanize.Comma(o.Removed), humanize.Comma(o.Changed), humanize.Comma(o.Unchanged))
		o.writeTotals(&text)
		o.writeGroups(&text, r.By)
		o.writeSample(&text)
		sections = append(sections, text.String())
	}
	return strings.Join(sections, "\n")
}

func (o *Output) writeTotals(to io.Writer) {
	rows := [][]string{{"total", "before", "after", "change"}}
	for _, name := range slices.Sorted(maps.Keys(o.Totals)) {
		before, after, _ := o.Totals[name].format()
		rows = append(rows, []string{word(name), before, after, signed(o.Totals[name])})
	}
	writeTable(to, rows)
}

// writeGroups leaves out the groups and the totals that stay as they were.
func (o *Output) writeGroups(to io.Writer, by string) {
	values := slices.DeleteFunc(slices.Collect(maps.Keys(o.Groups)), func(value string) bool { return o.Groups[value].Differing() == 0 })
	slices.SortFunc(values, func(a, b string) int {
		return cmp.Or(cmp.Compare(o.Groups[b].Differing(), o.Groups[a].Differing()), cmp.Compare(a, b))
	})
	moving := slices.DeleteFunc(slices.Sorted(maps.Keys(o.Totals)), func(name string) bool {
		return !slices.ContainsFunc(values, func(value string) bool { return signed(o.Groups[value].Totals[name]) != "0" })
	})
	rows := [][]string{append([]string{by, "added", "removed", "changed"}, moving...)}
	for _, value := range values[:min(len(values), maxGroups)] {
		g := o.Groups[value]
		row := []string{word(value), humanize.Comma(g.Added), humanize.Comma(g.Removed), humanize.Comma(g.Changed)}
		for _, name := range moving {
			row = append(row, signed(g.Totals[name]))
		}
		rows = append(rows, row)
	}
	writeTable(to, rows)
	if len(values) > maxGroups {
		fmt.Fprintf(to, "  and %s more, which --json lists\n", humanize.Comma(int64(len(values)-maxGroups)))
	}
}

func (o *Output) writeSample(to io.Writer) {
	if len(o.Sample) == 0 {
		return
	}
	fmt.Fprintln(to)
	for _, d := range o.Sample {
		var fields []string
		for _, field := range d.Fields {
			fields = append(fields, fmt.Sprintf("%s: %s -> %s", word(field.Name), orAbsent(field.Before), orAbsent(field.After)))
		}
		for i := 0; d.Kind != Changed && i < len(d.Record); i++ {
			fields = append(fields, word(d.Record[i].Name)+": "+word(d.Record[i].Value))
		}
		fmt.Fprintf(to, "  %-7s  %s  %s\n", d.Kind, word(d.Place()), strings.Join(fields, ", "))
	}
	if more := o.Differing() - int64(len(o.Sample)); more > 0 {
		fmt.Fprintf(to, "  and %s more\n", humanize.Comma(more))
	}
}

// writeTable writes nothing if there is only a heading. The first column is set left, and the others right.
func writeTable(to io.Writer, rows [][]string) {
	if len(rows) == 1 {
		return
	}
	width := 0
	for _, row := range rows {
		width = max(width, len([]rune(row[0])))
	}
	fmt.Fprintln(to)
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		fmt.Fprintf(table, "%-*s\t%s\t\n", width, row[0], strings.Join(row[1:], "\t"))
	}
	_ = table.Flush() // it writes to memory
}

func signed(t *Total) string {
	if t == nil || t.Change().IsZero() {
		return "0"
	}
	_, _, change := t.format()
	if t.Change().IsPos() {
		return "+" + change
	}
	return change
}

func orAbsent(value *string) string {
	if value == nil {
		return "(absent)"
	}
	return word(*value)
}

// word quotes text that could not be seen as it is, or that would steer a terminal.
func word(text string) string {
	if text == "" || text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }) {
		return strconv.Quote(text)
	}
	return text
}
