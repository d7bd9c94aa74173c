package engine

import (
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/record/message"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// The codes of records of which nobody can tell whether they are repeats.
const (
	codeNoIdentity  = "NO_IDENTITY"
	codeKeyReused   = "KEY_REUSED"
	codeNotReleased = "NOT_RELEASED"
)

const lostIdentities = "the identities of some earlier events have been lost, so this may be a repeat"

// request is a record from a [plan.Stamper].
type request struct {
	record *udr.Record
	id     resend.Identity
	// doubtful means that it may have been delivered elsewhere. It then has no identity.
	doubtful bool
}

// nextRequest is next for a [plan.Stamper]. Only a record that can be decoded takes its identity, so that
// its sender can fix one that cannot.
func (f *recordFeed) nextRequest() (more bool, _ error) {
	r := f.identifyNext()
	var err error
	r.record, err = f.reader.Read(&f.step.lane.pool)
	if err != nil {
		return f.refuse(err)
	}
	f.requests = append(f.requests, r)
	return true, nil
}

// identifyNext knows a line by its stamp, and a message by its bytes. The reader meets any error again.
func (f *recordFeed) identifyNext() request {
	if !f.listener.Messages {
		if len(f.in.Window()) < resend.MaxStamp {
			_ = f.in.Fill()
		}
		return request{id: resend.Read(f.in.Window())}
	}
	m, _ := message.Peek(f.in)
	if m.Doubtful && !f.step.pipeline.job.Force {
		return request{doubtful: true}
	}
	return request{id: resend.Identity{Key: resend.KeyOf(m.Payload)}}
}

// admitRequests claims the identities of a block in one trip, and brings in the records that are new.
func (f *recordFeed) admitRequests() error {
	requests := f.requests
	f.requests = requests[:0]
	var claims []agent.KeyClaim
	for _, r := range requests {
		for _, key := range [...]resend.Key{r.id.Key, r.id.Content} {
			if key != (resend.Key{}) {
				claims = append(claims, agent.KeyClaim{Key: key})
			}
		}
	}
	if len(claims) > 0 {
		if err := f.step.pipeline.job.Host.ClaimKeys(f.listener.Name, f.listener.Keys.Window, claims); err != nil {
			return err
		}
	}
	verdictOn := func(key resend.Key, otherwise agent.Verdict) agent.Verdict {
		if key == (resend.Key{}) {
			return otherwise
		}
		verdict := claims[0].Verdict
		claims = claims[1:]
		return verdict
	}
	for _, r := range requests {
		key := verdictOn(r.id.Key, agent.KeyNew)
		if err := f.admitRequest(r, key, verdictOn(r.id.Content, key)); err != nil {
			return err
		}
	}
	return nil
}

func (f *recordFeed) admitRequest(r request, key, content agent.Verdict) error {
	switch s := f.step; {
	case r.doubtful:
		return f.rejectDoubtful(r.record, codeNotReleased, "it was sent as possibly duplicated, and neither released nor cancelled in time, so it may be a repeat")
	case r.id == resend.Identity{} && f.listener.Resends == resend.Identified && !s.pipeline.job.Force:
		return f.rejectDoubtful(r.record, codeNoIdentity, "the event is no CloudEvent with a source and an id, and came with no Idempotency-Key, so it may be a repeat")
	case content == agent.KeyBusy:
	case content == agent.KeySeen && s.pipeline.job.Kind == batch.KindRequests && s.node.RoutesDuplicates():
		s.pipeline.resent = append(s.pipeline.resent, r.record.Origin.Offset)
		return f.admit(r.record)
	case content == agent.KeySeen:
		f.countRepeat(r.record)
		s.remark(r.record.Origin.Offset, agent.Duplicated, "", "")
		return nil
	case content == agent.KeyTooOld:
		return f.rejectDoubtful(r.record, codeNoIdentity, lostIdentities)
	case key == agent.KeyNew:
		return f.admit(r.record)
	default:
		return f.rejectDoubtful(r.record, codeKeyReused, "another event has come with this Idempotency-Key, so this may be a repeat of that")
	}
	return f.deferRequest(r)
}

// deferRequest leaves a record to a later batch, since an open one has its identity.
func (f *recordFeed) deferRequest(r request) error {
	s := f.step
	entry, content := f.entryOf(r.record, batch.DeferredEntry)
	entry.Keys = []string{r.id.String()}
	s.counts.Deferred++
	s.noteDecision(trail.Deferred, new(entry.Origin()), 0, "")
	s.remark(entry.Offset, agent.Deferred, "", "")
	return s.keepStreamed(entry, content)
}

// resumeRequest decides on what deferRequest has kept.
func (s *step) resumeRequest(entry batch.Entry, record *udr.Record) error {
	s.countResumed()
	s.lane.entered--
	f := &recordFeed{step: s, source: entry.Source, listener: s.pipeline.plan.Stamper(entry.Source)}
	r := request{record: record, id: resend.Parse(entry.Keys[0])}
	if f.listener == nil {
		return f.rejectDoubtful(r.record, codeNoIdentity, "the workflow no longer has the collector of this event, so it may be a repeat")
	}
	f.requests = []request{r}
	return f.admitRequests()
}
