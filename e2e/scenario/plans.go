package scenario

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// PlanCase is a random workflow with an allowance and meters, its tables and its usage.
type PlanCase struct {
	// Files holds the usage, which is in no order of time.
	Files []string
	// Wrong holds tables of which some are wrong, and Right the same as they should be.
	Wrong, Right map[string]string

	zone        *time.Location
	window      string
	rollover    int
	partitions  int
	first       time.Time
	subscribers []subscriber
}

type subscriber struct {
	name string
	// The grant is before until the time change, and after from then on.
	before, after, cycleDay int
	change                  time.Time
	// A record's units are its count times factor. One of excess costs rate times markup.
	factor, rate, markup int
	topUps               []topUp
	records              []use
}

type topUp struct {
	start, expiry time.Time
	amount        int
}

type use struct {
	id    int
	at    time.Time
	count int
}

// caseDays is how far a case's usage is spread. It ends a few days ago.
const caseDays = 90

// NewPlanCase returns the case of a seed. Its times are whole hours, so many fall together or on a boundary.
func NewPlanCase(seed uint64) *PlanCase {
	random := rand.New(rand.NewPCG(seed, 17))
	c := &PlanCase{
		window: []string{"month", "month", "day"}[seed%3], rollover: random.IntN(4), partitions: 1 + random.IntN(3),
		first: time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -caseDays-4),
	}
	c.zone, _ = time.LoadLocation([]string{"UTC", "Europe/London", "America/New_York"}[random.IntN(3)]) // all three are known
	var lines []string
	var wrong []subscriber
	for i, records := range []int{1, 3, 8, 20, 40, 700} {
		s := c.newSubscriber(random, fmt.Sprint("s ", i), records, seed%3 == 1)
		for range records {
			u := use{len(lines), c.someTime(random), random.IntN(40)}
			s.records = append(s.records, u)
			lines = append(lines, fmt.Sprintf("%d,%s,%s,%d\n", u.id, s.name, u.at.Format(time.RFC3339), u.count))
		}
		c.subscribers = append(c.subscribers, s)
		wrong = append(wrong, s.spoilt(random, c.newSubscriber(random, s.name, records, seed%3 == 1)))
	}
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	for len(lines) > 0 {
		some := min(1+random.IntN(350), len(lines))
		c.Files = append(c.Files, "id,subscriber,start,count\n"+strings.Join(lines[:some], ""))
		lines = lines[some:]
	}
	c.Wrong, c.Right = tablesOf(wrong), tablesOf(c.subscribers)
	return c
}

func (c *PlanCase) someTime(random *rand.Rand) time.Time {
	return c.first.Add(time.Duration(random.IntN(caseDays*6)) * 4 * time.Hour)
}

func (c *PlanCase) newSubscriber(random *rand.Rand, name string, records int, hasCycle bool) subscriber {
	grant := 30 + 20*records
	if c.window == "day" {
		grant = 30 + records
	}
	s := subscriber{
		name: name, before: 1 + random.IntN(grant), after: 1 + random.IntN(grant), change: c.someTime(random), cycleDay: 1,
		factor: 1 + random.IntN(2), rate: 1 + random.IntN(5), markup: 1 + random.IntN(3),
	}
	if hasCycle {
		s.cycleDay = []int{1, 15, 28, 31}[random.IntN(4)]
	}
	for range random.IntN(4) {
		start := c.someTime(random)
		s.topUps = append(s.topUps, topUp{start, start.Add(time.Duration(1+random.IntN(200)) * 4 * time.Hour), random.IntN(grant)})
	}
	return s
}

// spoilt returns a subscriber with some of another's terms.
func (s subscriber) spoilt(random *rand.Rand, other subscriber) subscriber {
	for _, spoil := range []func(){
		func() { s.before, s.change = other.before, other.change },
		func() { s.cycleDay = other.cycleDay },
		func() { s.factor = other.factor },
		func() { s.rate = other.rate },
		func() { s.markup = other.markup },
		func() { s.topUps = other.topUps },
	} {
		if random.IntN(3) == 0 {
			spoil()
		}
	}
	return s
}

func tablesOf(subscribers []subscriber) map[string]string {
	tables := map[string]string{
		"customers.csv": "subscriber,cycle_day,factor,rate,markup\n", "plans.csv": "subscriber,from,units\n", "topups.csv": "subscriber,start,expiry,amount\n",
	}
	for _, s := range subscribers {
		tables["customers.csv"] += fmt.Sprintf("%s,%d,%d,%d,%d\n", s.name, s.cycleDay, s.factor, s.rate, s.markup)
		tables["plans.csv"] += fmt.Sprintf("%s,2000-01-01T00:00:00Z,%d\n%[1]s,%[3]s,%[4]d\n", s.name, s.before, s.change.Format(time.RFC3339), s.after)
		// Each has as many rows, or the table would seem cut short when the wrong top-ups go.
		tables["topups.csv"] += strings.Repeat(s.name+",2090-01-01T00:00:00Z,2090-01-02T00:00:00Z,1\n", 3-len(s.topUps))
		for _, t := range s.topUps {
			tables["topups.csv"] += fmt.Sprintf("%s,%s,%s,%d\n", s.name, t.start.Format(time.RFC3339), t.expiry.Format(time.RFC3339), t.amount)
		}
	}
	return tables
}

const plansWorkflow = `name: plans
vars: { in: in, out: out }
amounts: [fee, charge]
types:
  Raw: { id: int, subscriber: string, start: time, count: int }
  Usage: { id: int, subscriber: string, start: time, units: int, level: int, rate: int, fee: int }
  Priced: { subscriber: string, window_start: time, id: int, adjustment: bool, units: int, included: int, excess: int, fee: int, charge: int }
tables:
  customers: { file: customers.csv, keys: [subscriber], columns: { subscriber: string, cycle_day: int, factor: int, rate: int, markup: int } }
  plans: { file: plans.csv, keys: [subscriber], valid_from: from, columns: { subscriber: string, from: time, units: int } }
  topups:
    { file: topups.csv, keys: [subscriber], several: true, valid_from: start, valid_to: expiry, columns: { subscriber: string, start: time, expiry: time, amount: int } }
agents:
  - disk: { dir: "${in}", copies: read }
  - decode: { format: csv, type: Raw }
  - dedupe: { key: [id], window: 1d }
  - { name: measure, script: measure.weir, routes: { out: [allowance, meters] } }
  - allowance:
      { key: [subscriber], time: start, window: %[1]s, timezone: %[2]s, use: units, script: plan.weir, grant: grant, %[3]s
        rollover: %[4]d, topups: topups, thresholds: [50, 100] }
    partitions: %[5]d
    routes: { out: price, thresholds: notify }
  - { name: price, script: price.weir }
  - encode: csv
  - write: "${out}/usage"
  - { name: notify, encode: csv }
  - { name: alerts, write: "${out}/alerts" }
  - name: meters
    partitions: %[5]d
    aggregate:
      key: [subscriber]
      time: start
      window: %[1]s
      timezone: %[2]s
      fields: { records: count, grown: increase(units), wrapped: "increase(units, 100)", held: "integral(level, hour)" }
  - { name: readings, encode: csv }
  - { name: totals, write: "${out}/meters" }
`

var planScripts = map[string]string{
	"measure.weir": `func consume(r Raw) {
	c, _ := customers.lookup(r.subscriber)
	units := r.count * c.factor
	route(Usage{id: r.id, subscriber: r.subscriber, start: r.start, units: units, level: units % 3, rate: c.rate, fee: c.rate})
}`,
	"plan.weir": `func grant(subscriber string, start time) int {
	plan, _ := plans.lookup(subscriber, start)
	return plan.units
}

func cycleDay(subscriber string) int {
	c, _ := customers.lookup(subscriber)
	return c.cycle_day
}`,
	"price.weir": `func consume(r Allowance) {
	c, _ := customers.lookup(r.subscriber)
	route(Priced{subscriber: r.subscriber, window_start: r.window_start, id: r.id, adjustment: r.adjustment,
		units: r.units, included: r.included, excess: r.excess, fee: r.fee, charge: r.excess * r.rate * c.markup})
}`,
}

// Write puts the workflow into a folder, with the right tables or the wrong ones.
func (c *PlanCase) Write(dir string, tables map[string]string) error {
	cycle := ""
	if c.window == "month" {
		cycle = "cycle_day: cycleDay,"
	}
	workflow := map[string]string{"workflow.yaml": fmt.Sprintf(plansWorkflow, c.window, c.zone, cycle, c.rollover, c.partitions)}
	var err error
	for _, files := range []map[string]string{workflow, planScripts, tables} {
		for name, content := range files {
			err = errors.Join(err, writeSettled(filepath.Join(dir, name), content))
		}
	}
	return err
}

// Feed puts one of the files into a folder.
func (c *PlanCase) Feed(dir string, file int) error {
	return errors.Join(os.MkdirAll(dir, 0o777), writeSettled(filepath.Join(dir, fmt.Sprint(file, ".csv")), c.Files[file]))
}

func writeSettled(path, content string) error {
	hidden := filepath.Join(filepath.Dir(path), ".unfinished")
	return errors.Join(os.WriteFile(hidden, []byte(content), 0o666), os.Chtimes(hidden, time.Time{}, time.Now().Add(-time.Hour)), os.Rename(hidden, path))
}
