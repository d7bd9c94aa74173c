package gaps

import (
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/sequence"
	"github.com/weir/weir/internal/sequence/watch"
)

// deadlines follows the files that a timetable expects.
type deadlines struct {
	*track
	review    *review
	agent     string
	timetable watch.Timetable
}

func followDeadlines(v *review, agent string, timetable watch.Timetable, t *track) *deadlines {
	if t.Deadlines == nil {
		t.Began = v.Run.Started
		t.Deadlines = &sequence.Deadlines{Due: timetable.Next(t.Began)}
	}
	for _, missed := range t.Deadlines.Missed {
		v.noteDismissal(agent, timetable.Meaning(), missed)
	}
	return &deadlines{track: t, review: v, agent: agent, timetable: timetable}
}

func (d *deadlines) take(audit *batch.Audit) {
	file := d.timetable.File(audit)
	if file == "" || audit.Committed.Before(d.Began) {
		return
	}
	// The files of an archive count as one, and so does a file that is looked at again.
	_, part := compression.SplitName(audit.Source)
	if file == d.Last && (part != "" || audit.From > 0) {
		return
	}
	d.Last = file
	if day := d.timetable.Day(file); day.IsZero() {
		d.Deadlines.Arrive(audit.Committed, d.timetable.Next)
	} else {
		d.Deadlines.ArriveDated(audit.Committed, day, d.timetable.Next)
	}
}

func (d *deadlines) conclude(all *findings) {
	d.Deadlines.Pass(d.review.deadlines, d.timetable.Next)
	for _, missed := range d.Deadlines.Missed {
		if missed.Name == "" && !missed.Since.After(d.review.deadlines) {
			missed.Name = d.timetable.Label(missed.Since)
		}
		if missed.Name != "" {
			all.gaps = append(all.gaps, unreadOf(d.agent, d.timetable.Meaning(), *missed, "is missing: a file was expected by then, and none has come; ask the sender"))
		}
	}
}
