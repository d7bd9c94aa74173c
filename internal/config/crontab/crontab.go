// Package crontab reads cron expressions, and says when they next come in a time zone.
package crontab

import (
	"fmt"
	"time"

	"github.com/netresearch/go-cron"
)

// Times is those that an expression names.
type Times struct {
	schedule cron.Schedule
	zone     *time.Location
}

// Parse reads an expression whose times are those of a zone.
func Parse(expression string, zone *time.Location) (Times, error) {
	schedule, err := cron.ParseStandard("TZ=" + zone.String() + " " + expression)
	if err != nil {
		return Times{}, fmt.Errorf("%q is not a cron expression such as \"*/5 * * * *\" or \"@every 30s\": %w", expression, err)
	}
	return Times{schedule, zone}, nil
}

// Next returns the first after a time, in UTC, or zero if there is none. An hour that is named comes once on the day that clocks repeat it.
func (t Times) Next(after time.Time) time.Time {
	next := t.schedule.Next(after.In(t.zone))
	for t.namesHours() && isRepeated(next) {
		next = t.schedule.Next(next)
	}
	return next.UTC()
}

func (t Times) namesHours() bool {
	const everyHour = 1<<24 - 1
	spec, isSpec := t.schedule.(*cron.SpecSchedule)
	return isSpec && spec.Hour&everyHour != everyHour
}

// isRepeated reports whether the clocks have been put back, and show t for the second time.
func isRepeated(t time.Time) bool {
	change, _ := t.ZoneBounds()
	_, before := change.Add(-time.Second).Zone()
	_, after := t.Zone()
	return !change.IsZero() && t.Sub(change) < time.Duration(before-after)*time.Second
}
