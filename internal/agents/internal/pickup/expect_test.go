package pickup

import (
	"testing"
	"time"
)

func TestTheDayInANameTellsItsDeadline(t *testing.T) {
	for _, c := range []struct{ by, file, day string }{
		{"06:00", "a_20261102.csv", "2026-11-02"},
		{"0 6 * * 1-5", "2026/11/02/a.csv", "2026-11-02"},
		{"06:00", "a_261102.csv", "0001-01-01"},
		{"06:00", "a.csv", "0001-01-01"},
		{"15 * * * *", "a_20261102.csv", "0001-01-01"},
	} {
		table, err := newTimetable(Expectation{By: c.by, Timezone: "Asia/Tokyo"}, "expect", Folder{})
		if err != nil {
			t.Fatal(err)
		}
		if got := table.Day(c.file).Format(time.DateOnly); got != c.day {
			t.Errorf("%s by %s: got %s, want %s", c.file, c.by, got, c.day)
		}
	}
}
