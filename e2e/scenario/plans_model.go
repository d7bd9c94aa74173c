package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sums holds numbers by what they are of. A zero is as good as none.
type sums map[string]int

func (s sums) add(subscriber string, start time.Time, what string, n int) {
	s[fmt.Sprint(subscriber, " ", start.UTC().Format(time.RFC3339), " ", what)] += n
}

// windowsOf returns the starts of the windows from well before the case's usage to well after now.
func (c *PlanCase) windowsOf(cycleDay int) (starts []time.Time) {
	year, month, day := c.first.Date()
	for i := -3; i < 2*caseDays; i++ {
		if c.window == "day" {
			starts = append(starts, time.Date(year, month, day+i, 0, 0, 0, 0, c.zone))
			continue
		}
		last := time.Date(year, month+time.Month(i)+1, 0, 0, 0, 0, 0, time.UTC).Day()
		starts = append(starts, time.Date(year, month+time.Month(i), min(cycleDay, last), 0, 0, 0, 0, c.zone))
	}
	return starts
}

func windowAt(starts []time.Time, at time.Time) int {
	return slices.IndexFunc(starts, func(start time.Time) bool { return start.After(at) }) - 1
}

func (s subscriber) inOrder() []use {
	return slices.SortedFunc(slices.Values(s.records), func(a, b use) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.count, b.count)) })
}

// bill takes a subscriber's use in order of time, one unit after another.
func (c *PlanCase) bill(s subscriber, usage, alerts sums) {
	records, starts := s.inOrder(), c.windowsOf(s.cycleDay)
	credits, grants, used := slices.Clone(s.topUps), map[int]int{}, map[int]int{}
	for w := windowAt(starts, records[0].at); w <= windowAt(starts, records[len(records)-1].at); w++ {
		grants[w] = s.after
		if starts[w].Before(s.change) {
			grants[w] = s.before
		}
		credits = append(credits, topUp{starts[w], starts[w+1+c.rollover], grants[w]})
	}
	slices.SortFunc(credits, func(a, b topUp) int { return a.expiry.Compare(b.expiry) })
	for _, r := range records {
		w := windowAt(starts, r.at)
		usage.add(s.name, starts[w], "fee", s.rate)
		for range r.count * s.factor {
			used[w]++
			usage.add(s.name, starts[w], "units", 1)
			i := slices.IndexFunc(credits, func(t topUp) bool { return t.amount > 0 && !t.start.After(r.at) && t.expiry.After(r.at) })
			if i >= 0 {
				credits[i].amount--
				usage.add(s.name, starts[w], "included", 1)
			} else {
				usage.add(s.name, starts[w], "excess", 1)
				usage.add(s.name, starts[w], "charge", s.rate*s.markup)
			}
		}
	}
	for w, units := range used {
		for _, percentage := range []int{50, 100} {
			if units*100 >= grants[w]*percentage {
				alerts.add(s.name, starts[w], strconv.Itoa(percentage), 1)
			}
		}
	}
}

// meter takes a subscriber's readings in order of time, and its gauge hour by hour.
func (c *PlanCase) meter(s subscriber, meters sums) {
	records, starts := s.inOrder(), c.windowsOf(1)
	for i, r := range records {
		start := starts[windowAt(starts, r.at)]
		meters.add(s.name, start, "records", 1)
		if i == 0 {
			continue
		}
		before, now := records[i-1].count*s.factor, r.count*s.factor
		meters.add(s.name, start, "wrapped", (now-before+100)%100)
		if now < before {
			before = 0
		}
		meters.add(s.name, start, "grown", now-before)
	}
	levels := map[time.Time]int{}
	for _, r := range records {
		levels[r.at] = max(levels[r.at], r.count*s.factor%3)
	}
	level := 0
	for hour := records[0].at; hour.Before(time.Now()); hour = hour.Add(time.Hour) {
		if set, isSet := levels[hour]; isSet {
			level = set
		}
		meters.add(s.name, starts[windowAt(starts, hour)], "held", level)
	}
}

// Check compares all that has been delivered to a folder with a plain model of the right tables.
// After wrong tables, an alert may have been sent that the right ones would not cause.
func (c *PlanCase) Check(out string, hadWrongTables bool) error {
	usage, alerts, meters := sums{}, sums{}, sums{}
	for _, s := range c.subscribers {
		c.bill(s, usage, alerts)
		c.meter(s, meters)
		for _, r := range s.records {
			usage[fmt.Sprint("record ", r.id)] = 1
		}
	}
	gotUsage, usageErr := readSums(filepath.Join(out, "usage"), "", "", "units", "included", "excess", "fee", "charge")
	gotAlerts, alertsErr := readSums(filepath.Join(out, "alerts"))
	gotMeters, metersErr := readSums(filepath.Join(out, "meters"), "", "records", "grown", "wrapped", "held")
	if hadWrongTables {
		maps.DeleteFunc(gotAlerts, func(what string, n int) bool { return n == 1 && alerts[what] == 0 })
	}
	starts := c.windowsOf(1)
	open := starts[windowAt(starts, c.first.AddDate(0, 0, caseDays+2))].UTC().Format(time.RFC3339)
	for _, of := range []sums{meters, gotMeters} {
		maps.DeleteFunc(of, func(what string, _ int) bool { return strings.Fields(what)[2] >= open })
	}
	return errors.Join(usageErr, alertsErr, metersErr, gotUsage.equal(usage), gotAlerts.equal(alerts), gotMeters.equal(meters))
}

// readSums adds up the named columns, which follow the subscriber and the window's start. With
// none, it counts the rows by their next cell.
func readSums(dir string, columns ...string) (sums, error) {
	rows, err := ReadRows(dir)
	found := sums{}
	for _, row := range rows {
		cells := strings.Split(strings.TrimSpace(row), ",")
		start, timeErr := time.Parse(time.RFC3339, cells[1])
		err = cmp.Or(err, timeErr)
		if len(columns) == 0 {
			found.add(cells[0], start, cells[2], 1)
		}
		// A correction of the price repeats a record, with two more cells.
		if slices.Contains(columns, "charge") && cells[3] == "false" && len(cells) == 2+len(columns) {
			found["record "+cells[2]]++
		}
		for i, name := range columns {
			if name != "" {
				n, numberErr := strconv.Atoi(cells[2+i])
				err = cmp.Or(err, numberErr)
				found.add(cells[0], start, name, n)
			}
		}
	}
	return found, err
}

func (s sums) equal(want sums) error {
	either := maps.Clone(want)
	maps.Copy(either, s)
	for _, what := range slices.Sorted(maps.Keys(either)) {
		if s[what] != want[what] {
			return fmt.Errorf("%s is %d, not %d", what, s[what], want[what])
		}
	}
	return nil
}
