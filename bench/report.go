package main

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"text/tabwriter"
)

func (t *trial) recordsPerSecond() float64 { return float64(t.size.Records) / t.best.Elapsed.Seconds() }

// report prints a table that compares each trial with the first.
func report(w io.Writer, trials []*trial, skipped []string) error {
	var text strings.Builder
	weir := trials[0]
	fmt.Fprintln(&text, "tool\trecords\tfiles\tseconds\trecords/s\tpeak MB\tweir's speed\tweir's memory")
	for _, t := range trials {
		memory := "-" // comparable only for the same records
		if t.size.Records == weir.size.Records {
			memory = fmt.Sprintf("%.2fx", float64(weir.best.PeakBytes)/float64(t.best.PeakBytes))
		}
		fmt.Fprintf(&text, "%s\t%d\t%d\t%.2f\t%.0f\t%.0f\t%.2fx\t%s\n", t.name, t.size.Records, t.size.Files,
			t.best.Elapsed.Seconds(), t.recordsPerSecond(), float64(t.best.PeakBytes)/1e6, weir.recordsPerSecond()/t.recordsPerSecond(), memory)
	}
	fmt.Fprintf(&text, "\nEvery output was checked. %s/%s, %d cores.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, name := range skipped {
		fmt.Fprintf(&text, "Skipped %s, which is not on PATH; see docs/performance.md.\n", name)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, text.String())
	return errors.Join(err, table.Flush())
}
