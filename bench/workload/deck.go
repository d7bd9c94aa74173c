package workload

import (
	"fmt"
	"math/rand/v2"
)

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
		prefix := country + nationalDigits(random, random.IntN(9-len(country)))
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
