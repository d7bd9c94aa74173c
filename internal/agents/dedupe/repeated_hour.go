package dedupe

import (
	"fmt"
	"math"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// codeRepeatedHour marks a record of which the key cannot tell whether it is a duplicate.
const codeRepeatedHour = "REPEATED_HOUR"

// localZones returns those in which the agents upstream of one read local times.
func localZones(w agent.Workflow, name string) (zones []*localtime.Zone) {
	pending, seen := w.Agent(name).Before, map[string]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if seen[pending[0]] {
			continue
		}
		seen[pending[0]] = true
		step := w.Agent(pending[0])
		pending = append(pending, step.Before...)
		for _, location := range step.LocalZones {
			if location != time.UTC {
				zones = append(zones, localtime.In(location))
			}
		}
	}
	return zones
}

// twins returns a time in a record's key that clocks have shown twice, with the other such time.
func (d *deduper) twins(r *udr.Record) (field *udr.Path, other time.Time) {
	for _, zone := range d.zones {
		for _, path := range d.keyTimes {
			at := path.Get(r).Time()
			if first, second, twice := zone.Twins(at); twice {
				return path, first.Add(second.Sub(at))
			}
		}
	}
	return nil, time.Time{}
}

// hasTwins reports whether clocks have shown any of some times twice.
func (d *deduper) hasTwins(times *column.Vector, rows column.Rows) bool {
	for _, zone := range d.zones {
		// One look does for all the times within an hour of one that is far from any change.
		steady := int64(math.MaxInt64 / 2)
		for _, row := range rows {
			seconds := times.Ints[row]
			if column.Magnitude(seconds-steady) < 60*60 {
				continue
			}
			if zone.IsSteady(seconds) {
				steady = seconds
			} else if _, _, twice := zone.Twins(times.Time(row)); twice {
				return true
			}
		}
	}
	return false
}

func (d *deduper) inRepeatedHour(r *udr.Record) bool {
	field, _ := d.twins(r)
	return field != nil
}

// contentKey is the same for all copies of a record, whichever of two times their sources' order has given them.
func (d *deduper) contentKey(r *udr.Record) [16]byte {
	encoded := []byte(codeRepeatedHour)
	for i := range r.Type().Fields() {
		v := r.At(i)
		for _, zone := range d.zones {
			if first, _, twice := zone.Twins(v.Time()); v.Kind() == udr.KindTime && twice {
				v = udr.TimeValue(first)
			}
		}
		encoded = codec.AppendValue(encoded, v)
	}
	return xxh3.Hash128(encoded).Bytes()
}

// decideTwin decides on a record whose key has such a time, unless that key is busy or too old. It is new
// only if its content is too, or if the order of this batch has shown that to come twice.
func (d *deduper) decideTwin(b agent.Batch, r *udr.Record, key, content *agent.KeyClaim) {
	if content.Verdict == agent.KeyNew {
		d.contents[content.Key] = true
	}
	if key.Verdict == agent.KeyNew && d.contents[content.Key] || b.Forced() {
		b.Route(agent.Main, r)
		return
	}
	field, other := d.twins(r)
	b.Reject(codeRepeatedHour, fmt.Sprintf("it may be a duplicate, but clocks showed its %s twice, also at %s; "+
		"if it is another record, see to its time and replay it with --force, or else discard it", field, other.Format(time.RFC3339Nano)))
}
