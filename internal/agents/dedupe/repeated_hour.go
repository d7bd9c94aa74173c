package dedupe

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/localtime"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// codeRepeatedHour marks a record whose key may only seem to have been seen.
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

// doubt says why a record whose key has been seen need not be a duplicate, or returns "".
func (d *deduper) doubt(r *udr.Record) string {
	for _, zone := range d.zones {
		for _, path := range d.key {
			v := path.Get(r)
			if v.Kind() != udr.KindTime {
				continue
			}
			if first, second, twice := zone.Twins(v.Time()); twice {
				return fmt.Sprintf("its key has been seen, but clocks in %s showed its %s twice, at %s and at %s; "+
					"if it is another record, give it the other of those times and replay it, or else discard it",
					zone.Location(), path, first.Format(time.RFC3339Nano), second.Format(time.RFC3339Nano))
			}
		}
	}
	return ""
}
