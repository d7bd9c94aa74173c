// Package localtime turns readings of a local clock into instants, by one rule:
// a time that exists twice is the first of the two, and a time that does not
// exist is read with the offset in force before the change. It knows nothing of
// how times are written.
package localtime

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	_ "time/tzdata" // a charge must not depend on whether the host has a zone database
)

const (
	secondsPerHour = 60 * 60
	secondsPerDay  = 24 * secondsPerHour

	// A remembered hour is one word: the hour's number, then its offset plus
	// offsetBias. The bias keeps the word from being zero, which means unknown.
	offsetBits = 20
	offsetBias = 1 << (offsetBits - 1)
)

// Zone is a time zone. It is safe for concurrent use.
type Zone struct {
	location *time.Location
	hours    [256]atomic.Int64 // the offsets of recently seen local hours
}

// Load returns the zone with an IANA name such as Europe/London. The empty name is UTC.
func Load(name string) (*Zone, error) {
	if name == "Local" {
		return nil, errors.New(`the time zone "Local" differs between machines; name one, such as "Europe/London" or "UTC"`)
	}
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf(`unknown time zone %q; use an IANA name, such as "Europe/London" or "UTC"`, name)
	}
	return In(location), nil
}

// In returns the zone of a location.
func In(location *time.Location) *Zone { return &Zone{location: location} }

// Location returns the zone for the other direction, from an instant to a reading.
func (z *Zone) Location() *time.Location { return z.location }

// Instant returns, in UTC, the moment at which the zone's clocks read wall. wall
// is that reading held as a UTC time.
func (z *Zone) Instant(wall time.Time) time.Time {
	reading := wall.Unix()
	return time.Unix(reading-z.Offset(reading), int64(wall.Nanosecond())).UTC()
}

// Offset returns by how many seconds a reading of the clocks, held as seconds in UTC, is ahead of its instant.
func (z *Zone) Offset(reading int64) int64 {
	if reading < 0 { // division would round towards the wrong hour
		return z.offsetOfReading(reading)
	}
	hour := reading / secondsPerHour
	slot := &z.hours[uint8(hour)]
	if word := slot.Load(); word != 0 && word>>offsetBits == hour {
		return word&(1<<offsetBits-1) - offsetBias
	}
	offset := z.offsetOfReading(hour * secondsPerHour)
	if offset != z.offsetOfReading((hour+1)*secondsPerHour-1) {
		return z.offsetOfReading(reading) // the clocks change within this hour
	}
	slot.Store(hour<<offsetBits | (offset + offsetBias))
	return offset
}

// offsetOfReading applies the package's rule, which [time.Date] does not promise.
func (z *Zone) offsetOfReading(reading int64) int64 {
	before := z.offsetAt(reading - secondsPerDay)
	after := z.offsetAt(reading + secondsPerDay)
	if before != after && z.offsetAt(reading-before) != before && z.offsetAt(reading-after) == after {
		return after
	}
	return before
}

func (z *Zone) offsetAt(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(z.location).Zone()
	return int64(offset)
}

// Fold is the readings that a zone's clocks show twice when they go back, in seconds as if they were UTC.
type Fold struct{ From, Length int64 }

// longestFold is more than clocks go back by in autumn.
const longestFold = 3 * secondsPerHour

// FoldAt returns the one in which a reading lies, if there is one.
func (z *Zone) FoldAt(reading int64) (_ Fold, found bool) {
	before := z.Offset(reading)
	after := z.Offset(reading + longestFold)
	if before <= after || z.offsetAt(reading-after) != after {
		return Fold{}, false
	}
	change, _ := time.Unix(reading-after, 0).In(z.location).ZoneBounds()
	return Fold{From: change.Unix() + after, Length: before - after}, true
}

// IsSteady reports whether an instant is many hours from any change of the clocks, as most are.
func (z *Zone) IsSteady(seconds int64) bool {
	return z.Offset(seconds-secondsPerDay) == z.Offset(seconds+secondsPerDay)
}

// Twins returns the two instants at which the zone's clocks read as they do at t, if there are two.
func (z *Zone) Twins(t time.Time) (first, second time.Time, found bool) {
	if z.IsSteady(t.Unix()) {
		return t, t, false
	}
	offset := time.Duration(z.offsetAt(t.Unix())) * time.Second
	wall := t.Add(offset)
	fold, found := z.FoldAt(wall.Unix())
	first = z.Instant(wall)
	return first, first.Add(time.Duration(fold.Length) * time.Second), found
}

// Abbreviated returns the offset in seconds that an abbreviation such as PDT has in the zone.
func (z *Zone) Abbreviated(name string) (offset int, known bool) {
	const layout = "2006-01-02 MST"
	at, err := time.ParseInLocation(layout, "2026-01-01 "+name, z.location)
	if err != nil || at.Location() != z.location {
		return 0, false
	}
	midnight := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return int(midnight.Sub(at) / time.Second), true
}
