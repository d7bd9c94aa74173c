package script

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"strings"
	"time"

	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

var errTimeOutOfRange = errors.New("a time must lie in the years 1 to 9999")

func timeBuiltins() []builtin {
	return []builtin{
		{signature: "parseTime(s, layout, zone string) time", compile: (*compiler).parseTime},
		{signature: "formatTime(t time, layout, zone string) string", compile: (*compiler).formatTime},
		{signature: "date(year, month, day, hour, minute, second int, zone string) time", compile: (*compiler).date},
		part("yearOf", time.Time.Year),
		part("monthOf", func(t time.Time) int { return int(t.Month()) }),
		part("dayOf", time.Time.Day),
		part("weekdayOf", func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }),
		part("hourOf", time.Time.Hour),
		part("minuteOf", time.Time.Minute),
		part("secondOf", time.Time.Second),
		pure2("startOfDay(t time, zone string) time", func(t time.Time, zone *localtime.Zone) time.Time {
			return zone.Instant(wallClock(t, zone).Truncate(24 * time.Hour))
		}),
		pure2("startOfMonth(t time, zone string) time", func(t time.Time, zone *localtime.Zone) time.Time {
			year, month, _ := wallClock(t, zone).Date()
			return zone.Instant(time.Date(year, month, 1, 0, 0, 0, 0, time.UTC))
		}),
		fallible2("truncateTime(t time, step duration) time", truncateTime),
		pure2("addTime(t time, d duration) time", time.Time.Add),
		fallible3("addDays(t time, days int, zone string) time", addDays),
		fallible3("addMonths(t time, months int, zone string) time", addMonths),
		fallible2("between(from, to time) duration", between),
		pure1("unix(t time) int", time.Time.Unix),
		pure1("fromUnix(seconds int) time", func(seconds int64) time.Time { return time.Unix(seconds, 0) }),
		pure1("seconds(d duration) int", func(d time.Duration) int64 { return int64(d / time.Second) }),
		fallible1("parseDuration(s string) duration", parseDuration),
	}
}

// The span of times, in Unix seconds. It starts at the zero time.
const (
	firstSecond = -62135596800
	lastSecond  = 253402300799
	// maxCalendarUnits is more days or months than the span has, and too few to overflow.
	maxCalendarUnits = 10_000 * 366
)

func (at site) time(t time.Time) udr.Value {
	if t.Unix() < firstSecond || t.Unix() > lastSecond {
		at.fault(errTimeOutOfRange)
	}
	return udr.TimeValue(t)
}

// zone compiles the name of a time zone. One that is not constant is loaded once for each machine.
func (c *compiler) zone(e ast.Expr) eval[*localtime.Zone] {
	if c.info.Types[e].Value != nil {
		return parsed(c, e, loadZone)
	}
	at, text := c.site(e), c.expr(e).asText()
	return func(m *Machine) *localtime.Zone {
		name := text(m)
		if m.zones[name] == nil {
			zone, err := loadZone(name)
			at.check(err)
			m.zones[strings.Clone(name)] = zone
		}
		return m.zones[name]
	}
}

// loadZone refuses an empty name, which is more likely a missing field than a wish for UTC.
func loadZone(name string) (*localtime.Zone, error) {
	if name == "" {
		return nil, errors.New(`the time zone is empty; name one, such as "Europe/London" or "UTC"`)
	}
	return localtime.Load(strings.Clone(name))
}

// wallClock returns what the zone's clocks read at t, held as a UTC time.
func wallClock(t time.Time, zone *localtime.Zone) time.Time {
	_, offset := t.In(zone.Location()).Zone()
	return t.Add(time.Duration(offset) * time.Second)
}

func part(name string, of func(time.Time) int) builtin {
	return pure2(name+"(t time, zone string) int", func(t time.Time, zone *localtime.Zone) int64 {
		return int64(of(t.In(zone.Location())))
	})
}

func (c *compiler) date(call *ast.CallExpr) operand {
	var parts [6]eval[int64]
	for i := range parts {
		parts[i] = c.expr(call.Args[i]).asInt()
	}
	c.noteLocalTimes(call.Args[len(parts)])
	at, zone := c.site(call), c.zone(call.Args[len(parts)])
	return operand{value: func(m *Machine) udr.Value {
		var n [len(parts)]int
		for i, part := range parts {
			n[i] = int(part(m))
		}
		wall := time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], 0, time.UTC)
		if n != [...]int{wall.Year(), int(wall.Month()), wall.Day(), wall.Hour(), wall.Minute(), wall.Second()} {
			at.faultf("%04d-%02d-%02d %02d:%02d:%02d is not a date and time", n[0], n[1], n[2], n[3], n[4], n[5])
		}
		return at.time(zone(m).Instant(wall))
	}}
}

func truncateTime(t time.Time, step time.Duration) (time.Time, error) {
	if step <= 0 {
		return time.Time{}, fmt.Errorf("the step must be above 0, but is %s", step)
	}
	return t.Truncate(step), nil
}

func addDays(t time.Time, days int64, zone *localtime.Zone) (time.Time, error) {
	if days < -maxCalendarUnits || days > maxCalendarUnits {
		return time.Time{}, errTimeOutOfRange
	}
	return zone.Instant(wallClock(t, zone).AddDate(0, 0, int(days))), nil
}

// addMonths stops at the last day of a shorter month, as a billing cycle does.
func addMonths(t time.Time, months int64, zone *localtime.Zone) (time.Time, error) {
	if months < -maxCalendarUnits || months > maxCalendarUnits {
		return time.Time{}, errTimeOutOfRange
	}
	wall := wallClock(t, zone)
	moved := wall.AddDate(0, int(months), 0)
	if moved.Day() != wall.Day() {
		moved = moved.AddDate(0, 0, -moved.Day())
	}
	return zone.Instant(moved), nil
}

func between(from, to time.Time) (time.Duration, error) {
	d := to.Sub(from)
	if !from.Add(d).Equal(to) {
		return 0, fmt.Errorf("%s and %s are too far apart for a duration; is one of them absent?", udr.TimeValue(from), udr.TimeValue(to))
	}
	return d, nil
}

func parseDuration(s string) (time.Duration, error) {
	d, err := scalar.ParseDuration(s)
	if err != nil {
		return 0, fmt.Errorf("%.80q %w", s, err)
	}
	return d, nil
}

// maxLayouts is the most that a machine keeps.
const maxLayouts = 100

type layoutKey struct {
	text    string
	zone    *localtime.Zone
	reading bool
}

// load checks only a layout for reading, since what is written may hold any words, and a part twice.
func (k layoutKey) load() (*scalar.Layout, error) {
	layout, err := scalar.NewLayout(k.text, k.zone)
	if !k.reading {
		return &layout, nil
	}
	return &layout, cmp.Or(scalar.CheckLayout(k.text), err)
}

// layout compiles the second and the third argument of a call. One that is not constant is loaded once for each machine.
func (c *compiler) layout(call *ast.CallExpr, reading bool) eval[*scalar.Layout] {
	notation, isConstant := c.constant(call.Args[1])
	at := c.site(call)
	text := c.expr(call.Args[1]).asText()
	zone := c.zone(call.Args[2])
	if known := c.constantZone(call.Args[2]); isConstant && known != nil {
		layout, err := layoutKey{notation.Text(), known, reading}.load()
		if err != nil {
			c.mistakef(call.Args[1], "%v", err)
		}
		return fixed(layout)
	}
	if err := scalar.CheckLayout(notation.Text()); isConstant && reading && err != nil {
		c.mistakef(call.Args[1], "%v", err)
	}
	return func(m *Machine) *scalar.Layout {
		key := layoutKey{text(m), zone(m), reading}
		if m.layouts[key] == nil {
			key.text = strings.Clone(key.text)
			layout, err := key.load()
			at.check(err)
			if m.layouts == nil || len(m.layouts) == maxLayouts {
				m.layouts = map[layoutKey]*scalar.Layout{}
			}
			m.layouts[key] = layout
		}
		return m.layouts[key]
	}
}

// constantZone returns the zone that e names, or nil unless that is known now.
func (c *compiler) constantZone(e ast.Expr) *localtime.Zone {
	name, isConstant := c.constant(e)
	if !isConstant {
		return nil
	}
	zone, _ := loadZone(name.Text()) // whoever compiles e reports that
	return zone
}

// noteLocalTimes takes the zone of a call that makes an instant of a local time.
func (c *compiler) noteLocalTimes(e ast.Expr) {
	if zone := c.constantZone(e); zone != nil {
		c.program.zones = append(c.program.zones, zone.Location())
	}
}

// LocalZones implements [plan.LocalTimeReader].
func (m *Machine) LocalZones() []*time.Location {
	if m == nil { // its script has mistakes
		return nil
	}
	return m.program.zones
}

func (c *compiler) parseTime(call *ast.CallExpr) operand {
	c.noteLocalTimes(call.Args[2])
	at := c.site(call)
	text := c.expr(call.Args[0]).asText()
	layout := c.layout(call, true)
	return result(at, func(m *Machine) time.Time {
		s := text(m)
		t, err := layout(m).Parse(s)
		if err != nil {
			at.faultf("%.80q %v", s, err)
		}
		return t
	})
}

func (c *compiler) formatTime(call *ast.CallExpr) operand {
	t := argument[time.Time](c, call.Args[0])
	layout := c.layout(call, false)
	return result(c.site(call), func(m *Machine) string {
		at := t(m)
		return string(layout(m).Append(nil, at))
	})
}
