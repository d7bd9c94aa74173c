// Package workload writes Asterisk call records together with the right result of
// the rate-calls job, and checks an output against that. It shares no code with
// weir, so that the two cannot be wrong in the same way.
package workload

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
	_ "time/tzdata" // the calls are in London's time on any host
)

const (
	outputHeader = "id,account,caller,callee,start_utc,billed_seconds,destination,charge"
	unratedCode  = "999" // in rates-fixed.csv only
	mostPrefixes = 1_000_000
)

// Size describes a workload. The same Size always gives the same bytes, and the
// same records however many files hold them.
type Size struct {
	Records, Files, Prefixes int
	Seed                     uint64
}

// Counts is the balance that a correct run reports.
type Counts struct {
	In         int `json:"in"`
	Out        int `json:"out"`
	Filtered   int `json:"filtered"`
	Duplicates int `json:"duplicates"`
	Errors     int `json:"errors"`
}

// Generate writes into dir:
//
//	in/Master-*.csv      the calls
//	rates.csv            a deck that lacks one prefix
//	rates-fixed.csv      the deck with that prefix
//	expected.csv         the calls that rates.csv rates
//	expected-replay.csv  those that only rates-fixed.csv rates
//	expected.json        the [Counts]
func Generate(dir string, size Size) error {
	if size.Records < 1 || size.Files < 1 || size.Prefixes < 1 || size.Prefixes > mostPrefixes {
		return fmt.Errorf("a workload needs at least one record and one file, and 1 to %d prefixes", mostPrefixes)
	}
	london, err := time.LoadLocation("Europe/London")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "in"), 0o755); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(size.Seed, 0))
	deck := newDeck(random, size.Prefixes)
	var files outputs
	deck.write(files.create(dir, "rates.csv"))
	fixed := files.create(dir, "rates-fixed.csv")
	deck.write(fixed)
	unratedRate.write(fixed)
	rated := files.create(dir, "expected.csv")
	replayed := files.create(dir, "expected-replay.csv")
	rated.printf("%s\n", outputHeader)
	replayed.printf("%s\n", outputHeader)

	// Six days around the change to summer time.
	first := time.Date(2026, 3, 26, 0, 0, 0, 0, time.UTC)
	span := 6 * 24 * time.Hour
	total := Counts{In: size.Records}
	var earlier []call // rated calls that a switch may send again
	var previous call
	var input output
	perFile := (size.Records + size.Files - 1) / size.Files
	for i := range size.Records {
		if i%perFile == 0 {
			input = files.create(dir, fmt.Sprintf("in/Master-%05d.csv", i/perFile+1))
		}
		if len(earlier) > 0 && random.IntN(100) == 0 {
			earlier[random.IntN(len(earlier))].write(input)
			total.Duplicates++
			continue
		}
		start := first.Add(span / time.Duration(size.Records) * time.Duration(i)).Truncate(time.Second)
		c := newCall(random, deck, i, start.In(london))
		if previous.id != "" && random.IntN(200) == 0 { // a transfer: a second leg under the same uniqueid
			c.id = previous.id
		}
		previous = c
		c.write(input)
		switch rate, found := deck.longestPrefix(c.callee); {
		case c.disposition != "ANSWERED" || c.talk == 0:
			total.Filtered++
		case !found:
			total.Errors++
			c.writeRated(replayed, unratedRate)
		default:
			total.Out++
			c.writeRated(rated, rate)
			if random.IntN(20) == 0 {
				earlier = append(earlier, c)
			}
		}
	}
	return errors.Join(json.NewEncoder(files.create(dir, "expected.json")).Encode(total), files.close())
}

// output is a buffered file. An error in writing it comes back when it is flushed.
type output struct{ io.Writer }

func (o output) printf(format string, args ...any) { _, _ = fmt.Fprintf(o, format, args...) }

// outputs collects buffered files and reports their errors together on close.
type outputs struct {
	finish []func() error
}

func (o *outputs) create(dir, name string) output {
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		o.finish = append(o.finish, func() error { return err })
		return output{io.Discard}
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	o.finish = append(o.finish, buffer.Flush, file.Close)
	return output{buffer}
}

func (o *outputs) close() (err error) {
	for _, finish := range o.finish {
		err = errors.Join(err, finish())
	}
	return err
}

// rate is one row of the rate deck. Money is in ten-thousandths.
type rate struct {
	prefix, destination           string
	perMinute, initial, increment int
}

var unratedRate = rate{unratedCode, "Satellite", 29500, 60, 60}

// price returns the seconds billed and the charge, rounded half up.
func (r rate) price(talk int) (billed, charge int) {
	billed = r.initial
	if talk > r.initial {
		billed += (talk - r.initial + r.increment - 1) / r.increment * r.increment
	}
	return billed, (r.perMinute*billed + 30) / 60
}

func (r rate) write(w output) {
	w.printf("%s,%s,%s,%d,%d\n", r.prefix, r.destination, money(r.perMinute), r.initial, r.increment)
}

func money(amount int) string { return fmt.Sprintf("%d.%04d", amount/10000, amount%10000) }

type deck struct {
	rates    []rate
	byPrefix map[string]rate
}

// newDeck makes n prefixes of 2 to 8 digits, many of them nested in shorter ones.
func newDeck(random *rand.Rand, n int) deck {
	countries := []string{"44", "44", "44", "33", "34", "39", "46", "49", "55", "61", "81", "86", "91", "234", "353", "971"}
	steps := [][2]int{{1, 1}, {30, 6}, {60, 1}, {60, 60}}
	d := deck{byPrefix: map[string]rate{}}
	for len(d.rates) < n {
		country := countries[random.IntN(len(countries))]
		prefix := country + digits(random, random.IntN(9-len(country)))
		if _, taken := d.byPrefix[prefix]; taken {
			continue
		}
		step := steps[random.IntN(len(steps))]
		r := rate{prefix, fmt.Sprintf("Zone %s-%d", country, len(d.rates)), 20 + random.IntN(4000), step[0], step[1]}
		d.rates, d.byPrefix[prefix] = append(d.rates, r), r
	}
	return d
}

func (d deck) longestPrefix(number string) (rate, bool) {
	for n := len(number); n > 0; n-- {
		if r, found := d.byPrefix[number[:n]]; found {
			return r, true
		}
	}
	return rate{}, false
}

func (d deck) write(w output) {
	w.printf("prefix,destination,rate,initial,increment\n")
	for _, r := range d.rates {
		r.write(w)
	}
}
