package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

// finder prints what was delivered.
type finder struct {
	*program
	query     client.UsageQuery
	from, to  string
	json, csv bool
}

func (p *program) findCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "find", Short: "Search what was delivered, or add it up", Args: cobra.NoArgs,
		Example: "  weir find --where callee=447700900123 --from 2026-11-01 --to 2026-12-01\n  weir find --by account,day --sum charge,billed_seconds --csv",
	}
	f := &finder{program: p, query: client.UsageQuery{Limit: 10_000}}
	flags := command.Flags()
	flags.StringArrayVar(&f.query.Where, "where", nil, "only the records with `FIELD=VALUE`; may be repeated")
	flags.StringVar(&f.from, "from", "", "only those whose own `time` is this or later: 2026-03-26, 2026-03-26T14:30, or an age such as 12h")
	flags.StringVar(&f.to, "to", "", "only those before this `time`; a date includes its day, unless both dates are the first of a month")
	flags.StringSliceVar(&f.query.By, "by", nil, "a row for each value of these `fields`, which may also be day, month, source, output or workflow")
	flags.StringSliceVar(&f.query.Sum, "sum", nil, "add up these `fields`")
	flags.StringVar(&f.query.Timezone, "timezone", "", "the `zone` of days and of the times that you give, if not UTC")
	flags.StringVar(&f.query.Workflow, "workflow", "", "only those of the workflow with this `name`")
	flags.StringVar(&f.query.Output, "output", "", "only those that the agent with this `name` has encoded or delivered")
	contextFlag(command, &f.query.Context)
	flags.BoolVar(&f.json, "json", false, "print one JSON object for each")
	flags.BoolVar(&f.csv, "csv", false, "print the rows as CSV")
	command.MarkFlagsMutuallyExclusive("json", "csv")
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		if err := f.completeQuery(); err != nil {
			return misuse{err}
		}
		next, stop := iter.Pull2(c.Usage(ctx, f.query))
		defer stop()
		first, err, _ := next()
		if err != nil {
			return err
		}
		for _, lack := range first.Incomplete {
			fmt.Fprintf(p.stderr, "This is incomplete: %s.\n", printable(lack))
		}
		return f.print(first.Fields, func(yield func(json.RawMessage, error) bool) {
			for page, more := first, true; more; page, err, more = next() {
				if err != nil {
					yield(nil, err)
					return
				}
				for _, item := range page.Items {
					if !yield(item, nil) {
						return
					}
				}
			}
		})
	})
}

func (f *finder) completeQuery() (err error) {
	q := &f.query
	for _, names := range [][]string{q.By, q.Sum} {
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
	}
	if f.from != "" {
		if q.From, err = parseTime(f.from, q.Timezone, false); err != nil {
			return fmt.Errorf("--from: %w", err)
		}
	}
	if f.to == "" {
		return nil
	}
	// From one first of a month to another is whole months, and nobody means a day more.
	areMonths := isFirstOfMonth(f.from) && isFirstOfMonth(f.to) && f.from != f.to
	if q.To, err = parseTime(f.to, q.Timezone, !areMonths); err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	return nil
}

func isFirstOfMonth(text string) bool {
	date, err := time.Parse(time.DateOnly, text)
	return err == nil && date.Day() == 1
}

func (f *finder) print(fields []string, items iter.Seq2[json.RawMessage, error]) error {
	const none = "No delivered record matches."
	if f.json {
		return (&listing[json.RawMessage]{program: f.program, json: true, ifNone: none}).print(items)
	}
	header := fields
	listsRecords := len(f.query.By)+len(f.query.Sum) == 0
	if listsRecords && f.csv {
		header = append(header, strings.Fields("weir_source weir_line weir_txn weir_workflow weir_output weir_to weir_correction")...)
	} else if listsRecords {
		header = append(header, "from", "to")
	}
	cells := func(item json.RawMessage) []any {
		var values map[string]json.RawMessage
		var from client.Provenance
		_ = json.Unmarshal(item, &values) // the client has read it as JSON
		_ = json.Unmarshal(values[client.ProvenanceKey], &from)
		var row []any
		for _, field := range fields {
			row = append(row, cellOf(values[field]))
		}
		if !listsRecords {
			return row
		} else if f.csv {
			return append(row, from.Source, from.Line, from.TxnID, from.Workflow, from.Output, strings.Join(from.To, "; "), from.Correction)
		}
		return append(row, describePosition(from.Position), describeDestination(from))
	}
	if f.csv {
		return printCSV(f.program, items, header, cells)
	}
	names := make([]string, len(header))
	for i, name := range header {
		names[i] = strings.ReplaceAll(printable(strings.ToUpper(name)), " ", "_")
	}
	return (&listing[json.RawMessage]{f.program, false, strings.Join(names, " "), none, cells}).print(items)
}

// cellOf returns a JSON value as text or, if it is a number, as that.
func cellOf(value json.RawMessage) any {
	var text string
	if len(value) == 0 || json.Unmarshal(value, &text) == nil {
		return text
	}
	return json.Number(value)
}

func describeDestination(p client.Provenance) string {
	var places []string
	for _, place := range p.To {
		places = append(places, nearby(place))
	}
	if p.Correction != "" {
		places = append(places, "("+p.Correction+")")
	}
	return strings.Join(places, " ")
}
