package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/deck"
	"github.com/weir/weir/internal/table"
)

// maxChanges is the most of each kind that the text shows.
const maxChanges = 50

func printDeckReport(to io.Writer, r *deck.Report, days int) error {
	out := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	var counts []string
	for _, kind := range deck.Kinds {
		if kind != table.Changed || r.Counts[kind] > 0 {
			counts = append(counts, humanize.Comma(int64(r.Counts[kind]))+" "+string(kind))
		}
	}
	fmt.Fprintf(out, "%s: %s\n", r.Table, strings.Join(counts, ", "))
	if len(r.Changes) > 0 {
		fmt.Fprintln(out)
	}
	for _, kind := range deck.Kinds {
		printChanges(out, r, kind)
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(out, "\nWarning: %s\n", printable(warning))
	}
	period := "the last " + count(int64(days), "day", "days")
	if r.Cost == nil {
		fmt.Fprintf(out, "\nThe cost over %s is not known: %s\n", period, printableLines(r.NoCost))
		return out.Flush()
	}
	fmt.Fprintf(out, "\nHad the new prices been in force over %s (%s):\n", period, count(int64(r.Cost.Batches), "batch", "batches"))
	for _, name := range slices.Sorted(maps.Keys(r.Cost.Outputs)) {
		printCost(out, name, r.Cost.Outputs[name])
	}
	return out.Flush()
}

func printChanges(out io.Writer, r *deck.Report, kind table.ChangeKind) {
	shown := 0
	for _, c := range r.Changes {
		if c.Kind != kind || shown == maxChanges {
			continue
		}
		shown++
		cells := slices.DeleteFunc([]any{kind, codeText(c.Keys, c.Prefix, c.Origin), periodText(c), valuesText(c, r.Columns)}, func(cell any) bool { return cell == "" })
		fmt.Fprintf(out, "  %s\n", strings.Join(formatCells(cells), "\t"))
	}
	if more := r.Counts[kind] - shown; more > 0 {
		fmt.Fprintf(out, "  and %s more %s, which --json lists\n", humanize.Comma(int64(more)), kind)
	}
}

func codeText(keys []string, prefix, origin string) string {
	code := strings.TrimSpace(strings.Join(keys, "/") + " " + prefix)
	if origin != "" {
		code += " from " + origin
	}
	return code
}

func periodText(c table.Change) string {
	moment := func(t time.Time) string { return strings.TrimSuffix(t.Format(time.RFC3339), "T00:00:00Z") }
	switch {
	case c.From.IsZero() && c.Until.IsZero():
		return ""
	case c.Until.IsZero():
		return moment(c.From)
	case c.From.IsZero():
		return "until " + moment(c.Until)
	}
	return moment(c.From) + " until " + moment(c.Until)
}

func valuesText(c table.Change, columns []string) string {
	switch {
	case c.Kind == table.Added && c.Fallback == nil:
		return rowText(c.After, columns)
	case c.Kind == table.Added:
		return rowText(c.After, columns) + "; was rated as " + fallbackText(c.Fallback, columns)
	case c.Kind == table.Removed && c.Fallback == nil:
		return rowText(c.Before, columns) + "; no row is left for it"
	case c.Kind == table.Removed:
		return rowText(c.Before, columns) + "; falls to " + fallbackText(c.Fallback, columns)
	}
	var cells []string
	for _, column := range columns {
		if c.Before[column] != c.After[column] {
			cells = append(cells, fmt.Sprintf("%s %s -> %s", column, cmp.Or(c.Before[column], "-"), cmp.Or(c.After[column], "-")))
		}
	}
	return strings.Join(cells, ", ")
}

func rowText(values map[string]string, columns []string) string {
	var cells []string
	for _, column := range columns {
		cells = append(cells, column+" "+cmp.Or(values[column], "-"))
	}
	return strings.Join(cells, ", ")
}

func fallbackText(f *table.Fallback, columns []string) string {
	return fmt.Sprintf("%s (%s)", codeText(nil, f.Prefix, f.Origin), rowText(f.Values, columns))
}

func printCost(out io.Writer, name string, o *deck.Output) {
	fmt.Fprintf(out, "\n%s: %s, of which %s would lose their rate\n", name, count(o.Records, "record", "records"), humanize.Comma(o.Unrated))
	if len(o.Amounts) > 0 {
		fmt.Fprintln(out, "  amount\tbefore\tafter\tchange")
	}
	for _, field := range slices.Sorted(maps.Keys(o.Amounts)) {
		total := o.Amounts[field]
		change := total.Change().StringFixed(total.Places)
		if total.Change().IsPos() {
			change = "+" + change
		}
		fmt.Fprintf(out, "  %s\t%s\t%s\t%s\n", printable(field), total.Before.StringFixed(total.Places), total.After.StringFixed(total.Places), change)
	}
	for _, d := range o.UnratedSample {
		var fields []string
		for _, field := range d.Record {
			fields = append(fields, field.Name+" "+field.Value)
		}
		fmt.Fprintf(out, "  no rate: %s  %s\n", printable(d.Place()), printable(strings.Join(fields, ", ")))
	}
	if more := o.Unrated - int64(len(o.UnratedSample)); more > 0 {
		fmt.Fprintf(out, "  and %s more\n", humanize.Comma(more))
	}
}
