package gaps

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/sequence"
	"github.com/weir/weir/internal/sequence/watch"
	"github.com/weir/weir/internal/store"
)

const (
	// maxNamed is the most gaps that one numbering has open. Others follow as those are dealt with.
	maxNamed = 1000
	// strangers is how many senders with one number each, and no other, suggest that they are not senders at all.
	strangers = 20
	// maxListed is the most ranges that a gap's reason spells out.
	maxListed = 5
)

// numbers follows the numbers of an agent's senders.
type numbers struct {
	*track
	review    *review
	agent     string
	numbering watch.Numbering
	doubts    []doubt
	// named counts the gaps that are open.
	named int
}

func followNumbers(v *review, agent string, numbering watch.Numbering, t *track) *numbers {
	if t.Series == nil {
		t.Series = map[string]*sequence.Series{}
	}
	if t.Told == nil {
		t.Told = map[string]bool{}
	}
	if t.Empty == nil {
		t.Empty = map[string]string{}
	}
	if t.Stamps == nil {
		t.Stamps = map[string][]stamped{}
	}
	return &numbers{track: t, review: v, agent: agent, numbering: numbering}
}

func (n *numbers) take(audit *batch.Audit) {
	sightings, unsure := n.numbering.Sightings(audit)
	n.doubt(unsure)
	for _, sighting := range sightings {
		if audit.Collector == n.agent {
			sighting = n.noteEmpty(audit, n.asFirstSent(sighting))
			n.noteStamp(audit, sighting)
		}
		if n.Series[sighting.Sender] == nil {
			n.Series[sighting.Sender] = new(sequence.Series)
		}
		if audit.Collector == n.agent && isHollow(audit) {
			n.addHollow(audit, sighting)
		} else {
			n.add(audit, sighting)
		}
	}
}

// noteEmpty keeps a file that is filled after it was collected from counting as a second of its number.
func (n *numbers) noteEmpty(audit *batch.Audit, s sequence.Sighting) sequence.Sighting {
	s.Fresh = s.Fresh && n.Empty[s.Sender] != audit.Source
	delete(n.Empty, s.Sender)
	if audit.To == 0 {
		n.Empty[s.Sender] = audit.Source
	}
	return s
}

func (n *numbers) add(audit *batch.Audit, sighting sequence.Sighting) {
	series, counter := n.Series[sighting.Sender], n.numbering.Counter()
	isRetry := audit.Kind == batch.KindReplay || audit.Kind == batch.KindDeferred
	if !isRetry && series.SeemsReset(counter, sighting) {
		n.doubt(watch.Doubt{Kind: "reset " + sighting.Sender, Message: audit.Source + " repeats early numbers of its sender; " +
			"if the counter has started again, gaps are hidden until it passes its highest, so set wrap or daily; " +
			"if these are duplicates, put a dedupe before the sequence"})
	}
	switch twice := series.Add(counter, sighting); {
	case twice && series.Dated:
		n.doubt(watch.Doubt{Kind: "twice", Message: audit.Source + " has a number that has come before on its day; " +
			"if it is from another sender, they can hide each other's gaps, so give sequence a group (?P<sender>...)"})
	case twice:
		n.doubt(watch.Doubt{Kind: "undated", Message: audit.Source + " has a number that has come before, and no full date; " +
			"if the counter has started again, one round's file can hide another's gap, so ask the sender to add the day, month and year"})
	}
}

// isHollow reports whether a batch has brought neither a record nor bytes to pass on.
func isHollow(audit *batch.Audit) bool {
	hasNoRecords := audit.Balance.Total.In == 0 && audit.Cancelled == "" && !slices.ContainsFunc(audit.Outputs, isCopy)
	return audit.From == audit.To || hasNoRecords
}

func isCopy(o batch.Output) bool { return o.Copy }

// addHollow is for a file with nothing new in it. That is usual in a quiet hour, but not for one that was asked for.
func (n *numbers) addHollow(audit *batch.Audit, sighting sequence.Sighting) {
	before := n.owed(sighting.Sender)
	n.add(audit, sighting)
	if n.owed(sighting.Sender) < before {
		message := audit.Source + " was missing and has come, but is empty or a copy of another file; " +
			"it no longer counts as missing, so ask the sender whether it should have had records of its own"
		n.doubts = append(n.doubts, doubt{agent: n.agent, id: fmt.Sprint("hollow ", audit.TxnID), message: message})
	}
}

// owed counts the numbers that a sender's named gaps still lack.
func (n *numbers) owed(sender string) (count int64) {
	series := n.Series[sender]
	if len(series.Gaps) == 0 {
		return 0
	}
	series.Review(n.numbering.Counter(), n.review.now)
	for _, gap := range series.Gaps {
		if gap.Name != "" && !gap.Dismissed {
			count += gap.Missing.Count()
		}
	}
	return count
}

func (n *numbers) doubt(d watch.Doubt) {
	if d.Message != "" && !n.Told[d.Kind] {
		n.Told[d.Kind] = true
		n.doubts = append(n.doubts, doubt{agent: n.agent, id: n.numbering.Meaning() + d.Kind, message: d.Message})
	}
}

func (n *numbers) conclude(all *findings) {
	singles := 0
	for sender, series := range n.Series {
		series.Review(n.numbering.Counter(), n.review.now)
		n.noteDismissals(sender, series)
		if series.IsSingle() {
			singles++
		}
	}
	if singles >= strangers && singles == len(n.Series) {
		n.doubt(watch.Doubt{Kind: "strangers", Message: n.numbering.Strangers()})
	}
	if n.numbering.Strangers() != "" && (n.isOneInTurns() || n.hasLookalikesInTurn()) {
		n.doubt(watch.Doubt{Kind: "turns", Message: "files that seem to be of several senders go on with each other's numbers; " +
			"if they are of one, a gap is missed wherever the name changes, so give sequence a group (?P<sender>...), which may be empty"})
	}
	coming := n.coming()
	for _, sender := range slices.Sorted(maps.Keys(n.Series)) {
		series := n.Series[sender]
		for _, gap := range series.Gaps {
			isDue := gap.Name == "" && gap.Since.Before(n.review.numbers) && n.named < maxNamed
			if isDue && !series.Awaits(n.numbering.Counter(), gap, sequence.SetOf(coming[sender]...)) {
				gap.Name = n.label(sender, gap, gap.Missing[0].Lo, gap.Missing[len(gap.Missing)-1].Hi)
				n.named++
			}
			if gap.Name != "" && !gap.Dismissed {
				all.gaps = append(all.gaps, unreadOf(n.agent, sender, gap.Notice, n.reason(sender, gap)))
			}
		}
	}
	all.doubts = append(all.doubts, n.doubts...)
}

func (n *numbers) noteDismissals(sender string, series *sequence.Series) {
	for _, gap := range series.Gaps {
		n.review.noteDismissal(n.agent, sender, &gap.Notice)
		if gap.Name != "" && !gap.Dismissed {
			n.named++
		}
	}
}

// coming returns the numbers of the files that are there but not complete, by sender. Those are unread, not missing.
func (n *numbers) coming() map[string][]sequence.Range {
	all := map[string][]sequence.Range{}
	for _, source := range n.review.waiting[n.agent] {
		sightings, _ := n.numbering.Sightings(&batch.Audit{Kind: batch.KindSources, Collector: n.agent, Source: source})
		for _, sighting := range sightings {
			sender := n.asFirstSent(sighting).Sender
			all[sender] = append(all[sender], sighting.Seen...)
		}
	}
	return all
}

// label names some positions in or beside a gap.
func (n *numbers) label(sender string, gap *sequence.Gap, from, to int64) string {
	series, counter := n.Series[sender], n.numbering.Counter()
	var day int64
	if series.Dated {
		day = series.Reading.Sighted(gap.Period)
	}
	return n.numbering.Label(sender, day, series.Number(counter, from), series.Number(counter, to), series.Digits())
}

func (n *numbers) reason(sender string, gap *sequence.Gap) string {
	neighbour := func(at int64) string { return path.Base(n.label(sender, gap, at, at)) }
	where := "before " + neighbour(gap.Hi+1)
	// Otherwise the number before it may be of another day, or from before a restart.
	if series := n.Series[sender]; !series.Dated && len(series.Periods) == 1 {
		where = fmt.Sprintf("between %s and %s", neighbour(gap.Lo-1), neighbour(gap.Hi+1))
	}
	if gap.Name != n.label(sender, gap, gap.Missing[0].Lo, gap.Missing[0].Hi) {
		where += ", namely " + n.format(sender, gap)
	}
	return fmt.Sprintf("is a gap in the sequence: %d missing %s; ask the sender", gap.Missing.Count(), where)
}

func (n *numbers) format(sender string, gap *sequence.Gap) string {
	var parts []string
	for _, r := range gap.Missing[:min(len(gap.Missing), maxListed)] {
		parts = append(parts, path.Base(n.label(sender, gap, r.Lo, r.Hi)))
	}
	if len(gap.Missing) > maxListed {
		parts = append(parts, "and more")
	}
	return strings.Join(parts, ", ")
}

// unreadOf returns a gap as it is listed. Its ID is that of no other, before or after.
func unreadOf(agent, series string, notice sequence.Notice, reason string) store.Unread {
	id := fmt.Sprintf("gap %s %s %s", series, notice.Name, notice.Since.Format(time.RFC3339Nano))
	return store.Unread{Collector: agent, ID: id, Source: notice.Name, Reason: reason, Since: notice.Since, Gap: true}
}
