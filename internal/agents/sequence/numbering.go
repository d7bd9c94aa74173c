package sequence

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/sequence"
	"github.com/weir/weir/internal/sequence/watch"
)

// fieldEnd follows each field of a sender.
const fieldEnd = "\x1f"

// note is what the audit of a batch keeps of its numbers.
type note struct {
	Meaning   string              `json:"meaning"`
	Sightings []sequence.Sighting `json:"sightings"`
}

// Numbering implements [watch.Agent].
func (c *counter) Numbering() watch.Numbering { return c }

// Timetables implements [watch.Agent].
func (c *counter) Timetables() []watch.Timetable { return nil }

func (c *counter) Meaning() string {
	return fmt.Sprintf("%s of %v up to %d daily by %s in %s", c.Number, c.Sender, c.Wrap, c.Daily, c.Timezone)
}

func (c *counter) Counter() sequence.Counter {
	return sequence.Counter{Wrap: int64(c.Wrap), Daily: c.Daily != "", Endless: c.Wrap == 0}
}

func (c *counter) Strangers() string { return "" }

func (c *counter) Sightings(a *batch.Audit) (all []sequence.Sighting, _ watch.Doubt) {
	stored := a.Numbers[c.name]
	if stored == nil || a.Kind == batch.KindCorrection {
		return nil, watch.Doubt{}
	}
	var noted note
	if err := json.Unmarshal(stored, &noted); err != nil {
		return nil, watch.Doubt{Kind: "damaged", Message: fmt.Sprintf("the numbers in the audit of batch %d are damaged, and count as missing: %v", a.TxnID, err)}
	}
	if noted.Meaning != c.Meaning() {
		return nil, watch.Doubt{Kind: "changed", Message: "its settings have changed, so it counts anew, and the gaps that it had found are closed; weir events has them"}
	}
	if c.Wrap == 0 || a.Kind != batch.KindReplay && a.Kind != batch.KindDeferred {
		return noted.Sightings, watch.Doubt{}
	}
	// These records were set aside at any time, so each finds its own turn of the counter.
	for _, sighting := range noted.Sightings {
		for _, r := range sighting.Seen {
			all = append(all, sequence.Sighting{Sender: sighting.Sender, Day: sighting.Day, Seen: sequence.Set{r}})
		}
	}
	return all, watch.Doubt{}
}

// Label has no slash, for which weir dismiss would take it as a path.
func (c *counter) Label(sender string, day, from, to int64, _ int) string {
	label := strings.NewReplacer(fieldEnd, ":", "/", "_").Replace(sender)
	if len(c.Sender) == 0 {
		label = c.name + ":"
	}
	if day != 0 {
		label += fmt.Sprint(day, ":")
	}
	if from == to {
		return fmt.Sprint(label, from)
	}
	return fmt.Sprintf("%s%d..%d", label, from, to)
}
