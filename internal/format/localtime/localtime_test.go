package localtime_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/format/localtime"
)

func load(t testing.TB, name string) *localtime.Zone {
	t.Helper()
	zone, err := localtime.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestReadingsFollowOneRule(t *testing.T) {
	for _, c := range []struct{ name, zone, wall, want string }{
		{"no zone is UTC", "", "2026-07-01 12:00:00", "2026-07-01 12:00:00"},
		{"before the gap", "Europe/London", "2026-03-29 00:59:59", "2026-03-29 00:59:59"},
		{"in the gap", "Europe/London", "2026-03-29 01:30:00", "2026-03-29 01:30:00"},
		{"after the gap", "Europe/London", "2026-03-29 02:00:00", "2026-03-29 01:00:00"},
		{"twice", "Europe/London", "2026-10-25 01:30:00", "2026-10-25 00:30:00"},
		{"after the repeat", "Europe/London", "2026-10-25 02:00:00", "2026-10-25 02:00:00"},
		{"in the gap, west", "America/New_York", "2026-03-08 02:30:00", "2026-03-08 07:30:00"},
		{"twice, west", "America/New_York", "2026-11-01 01:30:00", "2026-11-01 05:30:00"},
		{"in a half-hour gap", "Australia/Lord_Howe", "2026-10-04 02:15:00", "2026-10-03 15:45:00"},
		{"after a half-hour gap", "Australia/Lord_Howe", "2026-10-04 02:45:00", "2026-10-03 15:45:00"},
		{"a day that was left out", "Pacific/Apia", "2011-12-30 12:00:00", "2011-12-30 22:00:00"},
		{"before 1970", "Europe/Paris", "1969-12-31 23:30:00.5", "1969-12-31 22:30:00.5"},
	} {
		t.Run(c.name, func(t *testing.T) {
			zone := load(t, c.zone)
			wall, _ := time.Parse(time.DateTime, c.wall)
			for range 2 { // the second answer is a remembered one
				if got := zone.Instant(wall).Format(time.DateTime + ".9"); got != c.want {
					t.Errorf("%s in %s is %s, want %s", c.wall, c.zone, got, c.want)
				}
			}
		})
	}
}

func TestEveryReadingOfAYearLeadsToItsFirstInstant(t *testing.T) {
	for _, name := range []string{"Europe/London", "America/St_Johns", "Australia/Lord_Howe", "Africa/Casablanca"} {
		zone, first := load(t, name), map[time.Time]time.Time{}
		for at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() == 2026; at = at.Add(15 * time.Minute) {
			_, offset := at.In(zone.Location()).Zone()
			wall := at.Add(time.Duration(offset) * time.Second)
			if _, seen := first[wall]; !seen {
				first[wall] = at
			}
			if got := zone.Instant(wall); !got.Equal(first[wall]) {
				t.Fatalf("%s in %s is %s, want %s", wall, name, got, first[wall])
			}
		}
	}
}

func TestUnknownAndMachineDependentZonesAreRefused(t *testing.T) {
	for _, name := range []string{"Local", "Europe/Londn"} {
		if _, err := localtime.Load(name); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("Load(%q) = %v, want an error that names the zone", name, err)
		}
	}
}

func BenchmarkInstant(b *testing.B) {
	zone, seconds := load(b, "Europe/London"), int64(1774483200)
	for b.Loop() {
		seconds++
		zone.Instant(time.Unix(seconds, 0))
	}
}
