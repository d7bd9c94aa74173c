package schedule

import (
	"testing"
	"time"

	"github.com/weir/weir/pkg/client"
)

func TestADailyScheduleFiresOnceOnTheDaysThatClocksChange(t *testing.T) {
	schedule := client.Schedule{Cron: "30 1 * * *", Timezone: "Europe/London"}
	for from, want := range map[string][]string{
		"2026-03-28T12:00:00Z": {"2026-03-29", "2026-03-30T00:30"},
		"2026-10-24T12:00:00Z": {"2026-10-25T00:30", "2026-10-26T01:30"},
	} {
		at, err := time.Parse(time.RFC3339, from)
		for _, next := range want {
			if err == nil {
				at, err = nextFiring(schedule, at)
			}
			if got := at.Format(time.RFC3339); err != nil || got[:len(next)] != next {
				t.Errorf("after %s: got %s, want %s: %v", from, got, next, err)
			}
		}
	}
}
