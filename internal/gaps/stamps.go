package gaps

import (
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/sequence"
	"github.com/weir/weir/internal/sequence/watch"
)

// keptStamps is how many senders may take turns behind what seems a time, and still be noticed.
const keptStamps = 32

// stamped is a number, with the stamp of its [sequence.Sighting].
type stamped struct {
	Stamp  string `json:"stamp"`
	Number int64  `json:"number"`
}

// noteStamp doubts a time that comes again on its day with another number, as a sender's own number would.
func (n *numbers) noteStamp(audit *batch.Audit, s sequence.Sighting) {
	if s.Stamp == "" {
		return
	}
	now := stamped{s.Stamp, s.Seen[0].Lo}
	latest := n.Stamps[s.Sender]
	i := slices.IndexFunc(latest, func(was stamped) bool { return was.Stamp == now.Stamp })
	if i < 0 {
		latest = append(latest, now)
		n.Stamps[s.Sender] = latest[max(len(latest)-keptStamps, 0):]
	} else if latest[i] != now {
		n.doubt(watch.Doubt{Kind: "stamp", Message: audit.Source + " has the same four digits after its date as another file, and they are taken for a time; " +
			"if they name the sender, gaps are hidden or false, so give sequence a group (?P<sender>...)"})
	}
}
