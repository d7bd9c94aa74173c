package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// rawRequestFeed is the feed of a [plan.Stamper] whose lines nobody decodes. It leaves out the repeats.
type rawRequestFeed struct {
	byteFeed
	pipeline *Pipeline
	listener *plan.Node
}

func (f rawRequestFeed) fill(int) (more bool, _ error) {
	more = f.in.Fill() == nil
	window := f.in.Window()
	if more {
		window = window[:strings.LastIndexByte(window, '\n')+1]
	}
	var claims []agent.KeyClaim
	for line := range strings.Lines(window) {
		if key := wholeKey(line); key != (resend.Key{}) {
			claims = append(claims, agent.KeyClaim{Key: key})
		} else if f.listener.Resends == resend.Identified && !f.pipeline.job.Force {
			return false, &Cancellation{Agent: f.listener.Name, Reason: "an event has no identity, so it may be a repeat; replay this with --force if it is not"}
		}
	}
	if err := f.pipeline.job.Host.ClaimKeys(f.listener.Name, f.listener.Keys.Window, claims); err != nil {
		return false, err
	}
	if slices.ContainsFunc(claims, func(c agent.KeyClaim) bool { return c.Verdict == agent.KeyBusy }) {
		return false, agent.Outage(errors.New("a request has come again while it was still at work; its sender will repeat it"))
	}
	if slices.ContainsFunc(claims, func(c agent.KeyClaim) bool { return c.Verdict == agent.KeyTooOld }) {
		return false, &Cancellation{Agent: f.listener.Name, Reason: lostIdentities + "; replay it with --force if it is not"}
	}
	for line := range strings.Lines(window) {
		seen := false
		if wholeKey(line) != (resend.Key{}) {
			seen, claims = claims[0].Verdict == agent.KeySeen, claims[1:]
		}
		f.pass(line, seen)
	}
	return more, nil
}

// wholeKey returns the key that only a line's repeats have.
func wholeKey(line string) resend.Key {
	id := resend.Read(line)
	return cmp.Or(id.Content, id.Key)
}

func (f rawRequestFeed) pass(line string, seen bool) {
	if seen {
		tap := f.in.Tap
		f.in.Tap = nil
		defer func() { f.in.Tap = tap }()
		f.pipeline.remarks = append(f.pipeline.remarks, agent.Remark{Offset: f.in.Offset(), Kind: agent.Duplicated})
	}
	f.in.Advance(len(line))
	f.in.Flush()
}
