package band

import (
	"strings"
	"testing"
)

func (d Days) spell() string {
	var names []string
	for day := range Holiday + 1 {
		if d.Has(day) {
			names = append(names, day.String())
		}
	}
	return strings.Join(names, ",")
}

func TestDaysAreReadAsPeopleWriteThem(t *testing.T) {
	const working = "Monday,Tuesday,Wednesday,Thursday,Friday"
	for text, want := range map[string]string{
		"Mon-Fri": working, "monday – FRIDAY": working, "Mo to Fr": working, "Weekdays": working, "Mon.-Fri.": working, "Mon\u00a0-\u00a0Fri": working,
		"mon,tue": "Monday,Tuesday", "Tues; Thurs": "Tuesday,Thursday", "Sat": "Saturday", "Sat & Sun": "Sunday,Saturday",
		"Fri-Mon": "Sunday,Monday,Friday,Saturday", "weekend and holidays": "Sunday,Saturday,a holiday", "Other": "",
	} {
		if got, err := ParseDays(text); err != nil || got.spell() != want {
			t.Errorf("%q: got %q, %v, want %q", text, got.spell(), err, want)
		}
	}
	for _, text := range []string{"", ",", "1-5", "T", "Mon-", "Mon-Mon", "Mon-Wed-Fri", "Fri-Holiday", "Sat,Other", "Montag"} {
		if got, err := ParseDays(text); err == nil {
			t.Errorf("%q was read as %q", text, got.spell())
		}
	}
}

func TestTimesOfDayAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"08:00": "08:00", "8:00": "08:00", "8:00:30": "08:00:30", "24:00": "24:00", "24:00:00": "24:00",
		"6pm": "18:00", "6:30:00\u202fPM": "18:30", "12 am": "00:00", "12:00 PM": "12:00",
	} {
		if got, err := ParseClock(text); err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v, want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"8", "0.5", "8.30", "8:60", "24:01", "13pm", "0am", "-1:00", "8:0"} {
		if got, err := ParseClock(text); err == nil {
			t.Errorf("%q was read as %s", text, got)
		}
	}
}

func FuzzParseDays(f *testing.F) {
	f.Add("Mon-Fri, sun & holiday")
	f.Fuzz(func(t *testing.T, text string) {
		days, err := ParseDays(text)
		if err != nil || days == Other {
			return
		}
		if again, err := ParseDays(strings.Replace(days.spell(), "a holiday", "holiday", 1)); err != nil || again != days {
			t.Errorf("%q is %q, which reads as %q, %v", text, days.spell(), again.spell(), err)
		}
	})
}

func FuzzParseClock(f *testing.F) {
	f.Add("6:30:15 pm")
	f.Fuzz(func(t *testing.T, text string) {
		clock, err := ParseClock(text)
		if err != nil {
			return
		}
		if again, err := ParseClock(clock.String()); err != nil || again != clock {
			t.Errorf("%q is %s, which reads as %s, %v", text, clock, again, err)
		}
	})
}

func FuzzAWeekThatIsTakenHasNoGap(f *testing.F) {
	f.Add("Mon-Fri|8:00|18:00\nMon-Fri|18:00|8:00\nSat-Sun,hol||")
	f.Add("Mon-Sun|22:00|6:00\nother||")
	f.Fuzz(func(t *testing.T, text string) {
		var rules []Rule
		for line := range strings.SplitSeq(text, "\n") {
			cells := strings.Split(line+"||", "|")
			rule, err := ParseRule(cells[0], cells[1], cells[2])
			if err != nil {
				return
			}
			rule.Line = int64(len(rules))
			rules = append(rules, rule)
		}
		week, faults := NewWeek(rules)
		for day, spans := range week.days {
			if len(faults) > 0 || Day(day) == Holiday && !week.HasHolidays() {
				return
			}
			var reached Clock
			for _, s := range spans {
				if s.from != reached || s.to <= s.from {
					t.Fatalf("%s has %v", Day(day), spans)
				}
				reached = s.to
			}
			if reached != Midnight {
				t.Fatalf("%s ends at %s", Day(day), reached)
			}
		}
	})
}
