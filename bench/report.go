package main

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"text/tabwriter"
)

func (t *contender) recordsPerSecond() float64 {
	return float64(t.size.Records) / t.best.Elapsed.Seconds()
}

// report prints a table that compares each contender with the first.
func report(w io.Writer, contenders []*contender, skipped []string) error {
	var text strings.Builder
	weir := contenders[0]
	fmt.Fprintln(&text, "tool\trecords\tfiles\tseconds\trecords/s\tpeak MB\tweir's speed\tweir's memory")
	for _, t := range contenders {
		peak, memory := "-", "-" // comparable only for one process and the same records
		if t.cluster == nil {
			peak = fmt.Sprintf("%.0f", float64(t.best.PeakBytes)/1e6)
		}
		if t.cluster == nil && t.size.Records == weir.size.Records {
			memory = fmt.Sprintf("%.2fx", float64(weir.best.PeakBytes)/float64(t.best.PeakBytes))
		}
		fmt.Fprintf(&text, "%s\t%d\t%d\t%.2f\t%.0f\t%s\t%.2fx\t%s\n", t.name, t.size.Records, t.size.Files,
			t.best.Elapsed.Seconds(), t.recordsPerSecond(), peak, weir.recordsPerSecond()/t.recordsPerSecond(), memory)
	}
	for _, t := range contenders {
		if t.cluster != nil {
			fmt.Fprintf(&text, "\nThe cluster has %.2f of one machine's throughput. Redis took %.1f bytes for each duplicate key, and %.1f s of CPU.",
				t.recordsPerSecond()/weir.recordsPerSecond(), t.cluster.bytesPerKey, t.cluster.redisCPU.Seconds())
		}
	}
	fmt.Fprintf(&text, "\nEvery output was checked. %s/%s, %d cores.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, name := range skipped {
		fmt.Fprintf(&text, "Skipped %s, which is not on PATH; see docs/reference/performance.md.\n", name)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, text.String())
	return errors.Join(err, table.Flush())
}
