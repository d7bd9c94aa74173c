// Command formats decodes BER in weir and in asn1tools, and measures weir's memory on
// one huge file of BER and one of XML. It knows weir only by its command line.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"text/tabwriter"
)

type options struct {
	weir, examples string
	// python has asn1tools. If it is empty, that is left out.
	python                 string
	smallBytes, largeBytes int64
	runs                   int
}

func main() {
	var o options
	flag.StringVar(&o.weir, "weir", "bin/weir", "the weir binary")
	flag.StringVar(&o.examples, "examples", "examples", "the folder of the roaming and wells examples")
	flag.StringVar(&o.python, "python", "python3", "a Python that has asn1tools, or nothing to leave it out")
	flag.Int64Var(&o.smallBytes, "small", 30e6, "the bytes of the file that both tools decode")
	flag.Int64Var(&o.largeBytes, "large", 1e9, "the bytes of each huge file")
	flag.IntVar(&o.runs, "runs", 3, "runs on the small file, of which the fastest counts")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt) // so that scratch is removed
	err := compare(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "formats:", err)
		os.Exit(1)
	}
}

func compare(ctx context.Context, o options, out io.Writer) (err error) {
	if o.examples, err = filepath.Abs(o.examples); err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "input\tMB\ttool\trecords\tseconds\tCPU seconds\trecords/s\tpeak MB\ttimes asn1tools")
	for _, c := range contests(o) {
		if err := c.run(ctx); err != nil {
			return err
		}
		c.report(table)
	}
	return table.Flush()
}

// contest is one input, and the tools that decode it.
type contest struct {
	name     string
	generate generator
	bytes    int64
	runs     int
	trials   []*trial

	records int64
}

// trial is one tool on one input.
type trial struct {
	tool
	// rival does the same work in asn1tools.
	rival *trial
	best  usage
}

func contests(o options) []*contest {
	module := filepath.Join(o.examples, "roaming", "roaming.asn")
	runBER := o.weirRun(filepath.Join(o.examples, "roaming", "events.yaml"))
	printBER := o.weirDecode("ber", "--module", module, "--type", "Interchange", "--each", "batch.events")
	small := []*trial{{tool: runBER}, {tool: printBER}}
	if o.python != "" {
		small[0].rival = &trial{tool: o.asn1tools(module, false)}
		small[1].rival = &trial{tool: o.asn1tools(module, true)}
		small = []*trial{small[0], small[0].rival, small[1], small[1].rival}
	}
	runXML := o.weirRun(filepath.Join(o.examples, "wells", "readings.yaml"))
	printXML := o.weirDecode("xml", "--record", "reading")
	return []*contest{
		{name: "BER", generate: writeBatch, bytes: o.smallBytes, runs: o.runs, trials: small},
		{name: "BER", generate: writeBatch, bytes: o.largeBytes, runs: 1, trials: []*trial{{tool: runBER}, {tool: printBER}}},
		{name: "XML", generate: writeWells, bytes: o.largeBytes, runs: 1, trials: []*trial{{tool: runXML}, {tool: printXML}}},
	}
}

// run lets the tools take turns, so that a busy period of the machine falls on all of them.
func (c *contest) run(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "weir-formats-")
	if err != nil {
		return err
	}
	input := filepath.Join(scratch, "in", "input")
	c.records, err = c.generate.create(input, c.bytes)
	for i := 0; i < c.runs*len(c.trials) && err == nil; i++ {
		t := c.trials[i%len(c.trials)]
		var used usage
		if used, err = t.measure(ctx, input, c.records); t.best.elapsed == 0 || used.elapsed < t.best.elapsed {
			t.best = used
		}
	}
	return errors.Join(err, os.RemoveAll(scratch))
}

func (c *contest) report(out io.Writer) {
	for _, t := range c.trials {
		seconds, times := t.best.elapsed.Seconds(), "-"
		if t.rival != nil {
			times = fmt.Sprintf("%.1f", t.rival.best.elapsed.Seconds()/seconds)
		}
		fmt.Fprintf(out, "%s\t%d\t%s\t%d\t%.2f\t%.2f\t%.0f\t%d\t%s\n",
			c.name, c.bytes/1e6, t.name, c.records, seconds, t.best.cpu.Seconds(), float64(c.records)/seconds, t.best.peakBytes/1e6, times)
	}
}
