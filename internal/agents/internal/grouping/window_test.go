package grouping

import (
	"testing"
	"time"
)

// The zones change their clocks at midnight, by half an hour, or are off the hour.
func TestWindowsLeaveNoGapAndNeverOverlap(t *testing.T) {
	for _, zone := range []string{"Europe/London", "Europe/Berlin", "America/Havana", "America/Santiago", "Asia/Kathmandu", "Australia/Lord_Howe"} {
		for _, length := range []string{"month", "day", "6h", "2h", "hour", "15m"} {
			w, err := newWindow(length, zone)
			if err != nil {
				t.Fatal(err)
			}
			last := w.Around(time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC))
			for at := last.Start; at.Year() < 2026; at = at.Add(15 * time.Minute) {
				now := w.Around(at)
				if at.Before(now.Start) || !at.Before(now.End) || now != last && !now.Start.Equal(last.End) {
					t.Fatalf("%s: %s is in %v, which follows %v", w, at, now, last)
				}
				last = now
			}
		}
	}
}
