package gaps

import (
	"cmp"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/sequence"
	"github.com/weir/weir/internal/sequence/watch"
)

// account is what is stored for one agent: a track for each of its settings, by their meaning.
type account map[string]*track

// track is what is stored for a numbering or a timetable.
type track struct {
	// After is the TxnID up to which the audit has been followed.
	After int64 `json:"after"`

	// Series is by sender, and Told holds the kinds of doubt that have been.
	Series map[string]*sequence.Series `json:"series,omitempty"`
	Told   map[string]bool             `json:"told,omitempty"`
	// Empty holds each sender's latest file, if that had no bytes.
	Empty map[string]string `json:"empty,omitempty"`
	// Stamps holds the number that came with each of a sender's latest stamps.
	Stamps map[string][]stamped `json:"stamps,omitempty"`

	Deadlines *sequence.Deadlines `json:"deadlines,omitempty"`
	// Began is when the deadlines did, and Last is the latest file that has counted.
	Began time.Time `json:"began,omitzero"`
	Last  string    `json:"last,omitempty"`
}

func (t *track) kept() *track { return t }

// follower keeps a track up to date.
type follower interface {
	kept() *track
	// take is given each batch once, in the order of their TxnIDs.
	take(*batch.Audit)
	// conclude names what is now known to be missing, and adds all that is open.
	conclude(*findings)
}

// open returns the account that an agent's settings call for, with the tracks that it has already.
func (v *review) open(name string, agent watch.Agent, was account) (now account, followers []follower) {
	now = account{}
	trackOf := func(meaning string) *track {
		now[meaning] = cmp.Or(was[meaning], new(track))
		return now[meaning]
	}
	if numbering := agent.Numbering(); numbering != nil {
		followers = append(followers, followNumbers(v, name, numbering, trackOf(numbering.Meaning())))
	}
	for _, timetable := range agent.Timetables() {
		followers = append(followers, followDeadlines(v, name, timetable, trackOf(timetable.Meaning())))
	}
	return now, followers
}
