package table_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/udr"
)

const bandsHeader = "band,days,start,end,from\n"

func textField(name string) udr.Field { return udr.Field{Name: name, Type: udr.StringType} }

func newCalendar() *table.Table {
	row := formattest.Must(udr.RecordType("Holiday", textField("country"), udr.Field{Name: "date", Type: udr.TimeType}))
	return formattest.Must(table.New("holidays", row, table.Settings{
		File: "holidays.csv", Format: csv.Format, Keys: []string{"country"}, Calendar: "date",
		ReadOptions: format.ReadOptions{Timezone: "Asia/Tokyo"},
	}))
}

// newBands has holidays if it is given any.
func newBands(holidays string) *table.Table {
	row := formattest.Must(udr.RecordType("Band", textField("band"), textField("days"), textField("start"), textField("end"),
		udr.Field{Name: "from", Type: udr.TimeType, Optional: true}))
	given := &table.Bands{Days: "days", From: "start", To: "end"}
	calendar := newCalendar()
	if holidays != "" {
		given.Holidays = "holidays"
		formattest.Must(0, calendar.Load([]byte("country,date\n"+holidays)))
	}
	bands := formattest.Must(table.New("bands", row, table.Settings{File: "bands.csv", Format: csv.Format, ValidFrom: "from", Bands: given}))
	formattest.Must(0, bands.FindHolidays([]*table.Table{calendar}))
	return bands
}

func bandAt(bands *table.Table, at string, keys ...udr.Value) string {
	row := bands.Band(new(arena.Arena), keys, formattest.Must(time.Parse(time.DateTime, at)), time.UTC)
	if row == nil {
		return ""
	}
	return row.At(0).Text()
}

func TestABandOverMidnightIsReadAsTheWeekAllows(t *testing.T) {
	const peak = "peak,Mon-Fri,8:00,18:00,\nnight,Mon-Fri,18:00,8:00,\n"
	const saturday, monday = "2026-03-07 07:00:00", "2026-03-09 07:00:00"
	for rest, want := range map[string]string{
		"weekend,Sat-Sun,,,\n": "weekend night",
		"weekend,Sat,8:00,24:00,\nweekend,Sun,,,\nweekend,Mon,0:00,8:00,\n": "night weekend",
	} {
		bands := newBands("")
		formattest.Must(0, bands.Load([]byte(bandsHeader+peak+rest)))
		if got := bandAt(bands, saturday) + " " + bandAt(bands, monday); got != want {
			t.Errorf("%q: got %s, want %s", rest, got, want)
		}
	}
}

func TestACountryWithNoHolidaysHasNoBands(t *testing.T) {
	bands := newBands("GB,2026-12-25\n")
	formattest.Must(0, bands.Load([]byte(bandsHeader+"feast,Holiday,,,\nplain,Other,,,\n")))
	for country, want := range map[string]string{"GB": "feast", "UK": ""} {
		if got := bandAt(bands, "2026-12-25 23:59:59", udr.StringValue(country)); got != want {
			t.Errorf("%s: got %q, want %q", country, got, want)
		}
	}
}

func TestBadBandsAreRefusedWithTheirLine(t *testing.T) {
	const holidays = "GB,2026-12-25\n"
	for _, c := range []struct{ holidays, rows, want string }{
		{"", "a,Mon-Sat,,,\n", "bands.csv:2: no band has Sunday from 00:00 to 24:00; add one, or a row whose days are Other"},
		{"", "a,all,0:00,8:00,\nb,all,9:00,24:00,\n", "bands.csv:2: no band has Monday from 08:00 to 09:00"},
		{"", "a,all,,,\nb,Fri,8:00,9:00,\n", "bands.csv:3: line 2 and line 3 overlap on Friday from 08:00 to 09:00"},
		{"", "a,all,,,\nb,Sun,,,2026-04-01\n", "bands.csv:3: the bands from 2026-04-01T00:00:00Z: no band has Monday"},
		{"", "a,Sat,0:00,23:59,\nb,Other,,,\n", "bands.csv:2: the band ends just before 23:59, which leaves out the time until 24:00; write 24:00 as its end"},
		{"", "a,Fri,22:00,6:00,\nb,Other,,,\n", "bands.csv:2: the hours until 06:00 may be those of the band's own days, or of the days after"},
		{"", "a,Other,,,\nb,default,,,\n", "bands.csv:3: line 2 and line 3 are both for Other"},
		{"", "a,Other,8:00,9:00,\n", "bands.csv:2: the band of Other has all times that are left"},
		{"", "a,all,8:00,8:00,\n", "bands.csv:2: from 08:00 to 08:00 may be no time or a whole day"},
		{"", "a,all,8:00,,\n", "bands.csv:2: the band has only one of its times"},
		{"", "a,1-7,,,\n", `bands.csv:2: "1-7" is not a day`},
		{"", "a,all,0:00,25:00,\n", `bands.csv:2: "25:00" is not a time of day`},
		{"", "a,all,,,\nb,Holiday,,,\n", "bands.csv:3: the band is for holidays, and nothing says which days those are"},
		{holidays, "a,all,,,\n", "bands.csv:1: no band has Holiday among its days"},
		{holidays, "a,all,,,\nb,Holiday,8:00,24:00,\n", "bands.csv:3: no band has a holiday from 00:00 to 08:00"},
	} {
		bands := newBands(c.holidays)
		err := bands.Load([]byte(bandsHeader + c.rows))
		if err == nil || !strings.HasPrefix(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want only %s", c.rows, err, c.want)
		}
		if got := bandAt(bands, "2026-03-07 07:00:00", udr.StringValue("GB")); got != "" {
			t.Errorf("%q: the band %s was taken", c.rows, got)
		}
	}
}

func TestAYearWithNoHolidaysHasNoBands(t *testing.T) {
	bands := newBands("GB,2026-12-25\nFR,2027-07-14\n")
	formattest.Must(0, bands.Load([]byte(bandsHeader+"feast,Holiday,,,\nplain,Other,,,\n")))
	for at, want := range map[string]string{"2025-12-31 23:59:59": "", "2026-12-31 23:59:59": "plain", "2027-01-01 00:00:00": ""} {
		if got := bandAt(bands, at, udr.StringValue("GB")); got != want {
			t.Errorf("%s: got %q, want %q", at, got, want)
		}
	}
}

func TestAHolidayIsAWholeDay(t *testing.T) {
	err := newCalendar().Load([]byte("country,date\nGB,2026-12-25\nGB,2026-12-24 12:00:00\n"))
	if want := "holidays.csv:3: date: 2026-12-24T03:00:00Z is not the start of a day in Asia/Tokyo; write the date alone"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
