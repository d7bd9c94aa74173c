package engine

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// NoTrail is the [Graph.Trace] of a workflow whose batches keep no trail.
const NoTrail = "none"

// findTraceKeys finds the field by which the records of each of a decoder's routes are traced.
func (p *Plan) findTraceKeys(n *node) {
	name := p.trace
	if traceable, suggests := n.first.(agent.Traceable); suggests {
		name = cmp.Or(name, traceable.TraceKey())
	}
	if !is[agent.Decoder](n.first) || name == "" || name == NoTrail {
		return
	}
	for i, out := range n.outputs {
		if out.carries == nil || out.carries == udr.BytesType {
			continue
		}
		if path, err := out.carries.Path(name); err == nil && path.Field().Type.Kind() < udr.KindRecord {
			n.outputs[i].traceKey = &path
		}
	}
}

// CheckTrace reports a workflow's trace key that no decoded record has.
func (p *Plan) CheckTrace() error {
	var fields []string
	for _, n := range p.nodes {
		for _, out := range n.outputs {
			if out.traceKey != nil || n.unsure {
				return nil
			} else if is[agent.Decoder](n.first) && out.carries != nil {
				fields = append(fields, out.carries.FieldNames()...)
			}
		}
	}
	if p.trace == "" || p.trace == NoTrail {
		return nil
	}
	return fmt.Errorf("no decoded record has a single value named %q%s", p.trace, suggest.Hint(p.trace, fields))
}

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
	if notes := s.lane.notes; notes != nil && (origin.TraceKey != 0 || !s.pipeline.plan.realtime) {
		notes.Add(kind, s.node.Name, origin, nth, detail)
	}
}

// noteDelivery notes the record being consumed for each forwarder that n is or leads to.
func (s *step) noteDelivery(n *node) {
	for _, sink := range n.sinks {
		s.noteEnd(s.delivery, sink, s.call.record, "")
	}
}

// fingerprint stands for a record's values at an agent. Audits hold sums of
// them, so it must never change.
func (s *step) fingerprint(r *udr.Record) uint64 {
	spelling := s.lane.spelling[:0]
	for i := range r.Type().Fields() {
		if v := r.At(i); v.Kind() == udr.KindDecimal {
			spelling = appendDecimal(spelling, v)
		} else {
			spelling = codec.AppendValue(spelling, v)
		}
	}
	s.lane.spelling = spelling
	return xxh3.HashSeed(spelling, s.node.edge.seed)
}

// appendDecimal spells equal decimals alike, as the codec does, but spares most of them its text.
func appendDecimal(dst []byte, v udr.Value) []byte {
	negative, high, low, places, _ := v.Decimal().ToHiLo()
	if high != 0 {
		return codec.AppendValue(dst, v)
	}
	for ; places > 0 && low%10 == 0; places-- {
		low /= 10
	}
	if negative && low != 0 {
		places |= 0x40
	}
	return binary.LittleEndian.AppendUint64(append(dst, 0x80|places), low)
}

// digest counts a record that an agent has taken into the proof of what the batch delivered.
func (s *step) digest(r *udr.Record) {
	if s.node.side == onEdge && s.pipeline.digests {
		s.lane.digest += s.fingerprint(r)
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
