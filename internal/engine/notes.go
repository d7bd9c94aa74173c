package engine

import (
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/udr"
)

func traceKeyOf(path *udr.Path, r *udr.Record) uint64 {
	switch v := path.Get(r); v.Kind() {
	case udr.KindAbsent:
		return 0
	case udr.KindString:
		return trail.Key(v.Text())
	default:
		return trail.Key(v.String())
	}
}

// noteEnd notes an end that only weir trace asks after. A correction leaves out those that
// it has not changed.
func (s *step) noteEnd(kind trail.Kind, agent string, r *udr.Record, detail string) {
	if notes := s.lane.notes; notes != nil && r.Origin.TraceKey != 0 && !s.repeats {
		notes.Add(kind, agent, &r.Origin, 0, detail)
	}
}

// noteDecision notes what a re-rate must not undo.
func (s *step) noteDecision(kind trail.Kind, origin *udr.Origin, nth int, detail string) {
	if notes := s.lane.notes; notes != nil && (origin.TraceKey != 0 || !s.pipeline.plan.Realtime()) {
		notes.Add(kind, s.node.Name, origin, nth, detail)
	}
}

// noteDelivery notes the record being consumed for each forwarder that n is or leads to.
func (s *step) noteDelivery(n *plan.Node) {
	for _, sink := range n.Sinks {
		s.noteEnd(s.delivery, sink, s.call.record, "")
	}
}

// digest counts a record that an agent has taken into the proof of what the batch delivered.
func (s *step) digest(r *udr.Record) {
	if s.node.Side == plan.OnBoundary && s.pipeline.digests {
		s.lane.digest += s.lane.fingerprints.Of(r, s.node.Boundary.Seed)
	}
}

// sendPages hands over the pages of a lane's trail that are complete.
func (p *Pipeline) sendPages(l *lane) {
	if l.notes == nil {
		return
	}
	for _, page := range l.notes.Full {
		page.Number, p.pages = p.pages, p.pages+1
		p.job.Trail(page)
	}
	l.notes.Full = nil
}

func (p *Pipeline) endTrail(l *lane) {
	if l.notes != nil {
		l.notes.EndPage()
		p.sendPages(l)
	}
}
