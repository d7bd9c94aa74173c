package sequence

import (
	"slices"
	"testing"
	"time"
)

func TestADatedFileCountsForItsOwnDeadline(t *testing.T) {
	// The 2nd is a Monday, and files are due at 06:00 on weekdays.
	at := func(day, hour int) time.Time { return time.Date(2026, 11, day, hour, 0, 0, 0, time.UTC) }
	next := func(after time.Time) time.Time {
		due := at(after.Day(), 6)
		for !due.After(after) || due.Weekday() == time.Saturday || due.Weekday() == time.Sunday {
			due = due.AddDate(0, 0, 1)
		}
		return due
	}
	type file struct{ dated, day, hour int }
	for name, c := range map[string]struct {
		files  []file
		missed []int
	}{
		"the next day's hides none":  {[]file{{5, 5, 5}, {9, 9, 5}, {10, 10, 5}}, []int{6}},
		"dated the day before":       {[]file{{4, 5, 5}, {6, 9, 5}, {9, 10, 5}}, []int{6}},
		"collected after deadlines":  {[]file{{5, 5, 7}, {9, 9, 7}, {10, 10, 7}}, []int{6}},
		"the first is missing":       {[]file{{6, 6, 5}, {9, 9, 5}, {10, 10, 5}}, []int{5}},
		"a late one closes its own":  {[]file{{5, 5, 5}, {9, 10, 7}}, []int{6, 10}},
		"one sent again closes none": {[]file{{5, 5, 5}, {5, 6, 5}, {9, 9, 5}, {10, 10, 5}}, []int{6}},
		"a backlog, and early ones":  {[]file{{2, 5, 5}, {5, 5, 5}, {6, 6, 5}, {9, 6, 5}, {10, 6, 5}}, nil},
	} {
		d := &Deadlines{Due: at(5, 6)}
		for _, f := range c.files {
			d.ArriveDated(at(f.day, f.hour), at(f.dated, 0), next)
			d.catchingUp = false
		}
		d.Pass(at(10, 12), next)
		var missed []int
		for _, n := range d.Missed {
			missed = append(missed, n.Since.Day())
		}
		if !slices.Equal(missed, c.missed) {
			t.Errorf("%s: missed %v, want %v", name, missed, c.missed)
		}
	}
}
