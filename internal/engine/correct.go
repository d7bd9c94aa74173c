package engine

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Correction makes a job rate a batch again. The workflow as it was and as it is both read
// the batch, and only what differs at the edge goes on from there.
type Correction struct {
	// Of and Now are those of the batch when it was first rated. Agents before the edge see them again.
	Of  agent.Attempt
	Now time.Time
	// Former is the plan that last rated it, with its tables, and Digest the proof of what that delivered.
	Former *Plan
	Digest uint64
	// Input is a second stream of the job's bytes.
	Input *stream.Stream
	Past  trail.Past
	// ChangedTables names those that the former plan has with other rows.
	ChangedTables []string
	// Force means that it goes on past what it cannot put right.
	Force bool
	// Show is given each pair of records in a dry pipeline, changed or not. Either may be nil.
	Show func(forwarder string, before, after *udr.Record)
}

// marks holds what the record says of each kind of correction.
var marks = map[trail.Kind]string{trail.Reversed: "reversal", trail.Replaced: "replacement"}

// checkFit refuses a plan that has lost an agent on which the batch's past hangs.
func (p *Plan) checkFit(c *Correction) error {
	for _, name := range slices.Sorted(maps.Keys(c.Past)) {
		if find(p.nodes, name) == nil {
			return fmt.Errorf("the agent %q has judged its records or sent some to ECS, but is no longer in the workflow; put it back", name)
		}
	}
	for _, was := range c.Former.nodes {
		if was.side != onEdge {
			continue
		}
		n := find(p.nodes, was.Name)
		if n == nil || n.side != onEdge {
			return fmt.Errorf("its records left by the agent %q, but no longer do, so nothing could take their reversals; put that agent back", was.Name)
		}
		for _, field := range was.input.Fields() {
			if _, kept := n.input.Index(field.Name); !kept && holdsNumbers(field) {
				return fmt.Errorf("its records reached %s with a field %s, which their reversals could no longer hold; keep that field, as an optional one", n.Name, field.Name)
			}
		}
	}
	return nil
}

// arrive takes a block at the edge. What went to ECS from there is that entry's business.
func (s *step) arrive(block []*udr.Record) error {
	p := s.pipeline
	for _, r := range block {
		if s.withholds(r) {
			continue
		}
		// What a receiver refused had been counted into the digest.
		fingerprint := s.fingerprint(r)
		p.digest += fingerprint
		if !s.past.Refused(&r.Origin) {
			s.arrived = append(s.arrived, arrival{Record: r, fingerprint: fingerprint})
		}
	}
	if p.former == nil { // this is the former pipeline
		return nil
	}
	after := s.arrived
	s.arrived = after[:0]
	revises := s.node.revises()
	for was, is := range pairs(p.former.take(s.node.Name, p.job.Input.Offset()), after) {
		var err error
		switch {
		case p.kind == dry:
			s.show(was.Record, is.Record)
		case was.Record == nil || is.Record == nil || was.fingerprint != is.fingerprint:
			err = s.correct(was.Record, is.Record)
		case revises:
			err = s.revisit(is.Record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *step) show(before, after *udr.Record) {
	sinks := s.node.sinks
	if sinks == nil {
		sinks = []string{s.node.Name}
	}
	for _, sink := range sinks {
		s.pipeline.job.Correction.Show(sink, before, after)
	}
}

// correct gives the agent the reversal of before, and then the replacement after. Either may be nil.
func (s *step) correct(before, after *udr.Record) error {
	if n := s.node; before != nil && n.aggregates == "" && len(n.edge.amounts) == 0 && slices.ContainsFunc(n.input.Fields(), holdsNumbers) {
		return s.blame(fmt.Errorf("%s must be reversed, but amounts names no field of %s, so its reversal would be billed again", placeOf(before), n.input))
	}
	if before != nil {
		fitted, err := codec.Convert(before, s.node.input)
		if err != nil {
			return s.blame(fmt.Errorf("the reversal of %s does not fit the type as it is now, in which a new field must be optional: %w", placeOf(before), err))
		}
		fitted.Origin = before.Origin
		fitted.Seal()
		if err := s.hand(trail.Reversed, fitted, after); err != nil {
			return err
		}
	}
	if after == nil {
		return nil
	}
	return s.hand(trail.Replaced, after, nil)
}

func (s *step) hand(kind trail.Kind, r, replaced *udr.Record) (err error) {
	s.lane.active, s.delivery = s, kind
	s.counts.Created++
	if s.node.aggregates == "" {
		r = s.mark(kind, r)
	}
	if previewer, previews := s.value.(agent.BlockPreviewer); previews {
		if err := s.invoke(func() error { return previewer.PreviewBlock(s, []*udr.Record{r}) }); err != nil {
			return err
		}
	}
	s.begin(r)
	if s.node.aggregates != "" && kind == trail.Reversed {
		err = s.value.(agent.Retractor).Retract(s, r, replaced)
	} else {
		err = s.consumer.Consume(s, r)
	}
	if err == nil && s.call.fate > aggregated {
		err = fmt.Errorf("the %s of %s was not taken: %s", marks[kind], placeOf(r), cmp.Or(s.call.cause.Message, "it was deferred, or counted as a duplicate"))
	}
	if err != nil {
		return s.blame(err)
	}
	return s.settle()
}

// mark returns r as a correction of that kind.
func (s *step) mark(kind trail.Kind, r *udr.Record) *udr.Record {
	t := s.node.edge.marked
	marked := s.New(t)
	for i := range r.Type().Fields() {
		marked.Put(i, r.At(i))
	}
	for _, i := range s.node.edge.amounts {
		if kind == trail.Reversed {
			marked.Put(i, negated(r.At(i)))
		}
	}
	kindAt, _ := t.Index(kindField)
	ofAt, _ := t.Index(ofField)
	marked.Put(kindAt, udr.StringValue(marks[kind]))
	marked.Put(ofAt, udr.StringValue(fmt.Sprint(s.pipeline.job.Correction.Of.TxnID, "/", placeOf(r))))
	marked.Origin = r.Origin
	marked.Seal()
	return marked
}

func placeOf(r *udr.Record) string {
	if r.Origin.Line == 0 {
		return fmt.Sprint(path.Base(r.Origin.Source), "@", r.Origin.Offset)
	}
	return fmt.Sprint(path.Base(r.Origin.Source), ":", r.Origin.Line)
}

func negated(v udr.Value) udr.Value {
	switch v.Kind() {
	case udr.KindInt:
		return udr.IntValue(-v.Int())
	case udr.KindDuration:
		return udr.DurationValue(-v.Duration())
	case udr.KindDecimal:
		if !v.Decimal().IsZero() {
			v, _ = udr.DecimalValue(v.Decimal().Neg()) // it has the same digits
		}
	}
	return v
}

// countOnlyCorrections leaves out of the balance what was counted when the batch was first rated.
func (p *Pipeline) countOnlyCorrections() {
	p.entered, p.resumed = 0, 0
	for _, s := range p.steps {
		if s.node.side == pastEdge {
			continue
		}
		if s.repeats {
			s.counts = batch.Balance{Errors: s.counts.Errors, Deferred: s.counts.Deferred}
			clear(s.totals)
		}
		s.counts.In, s.counts.Resumed = 0, 0
		s.counts.Created += s.counts.Errors + s.counts.Deferred
	}
}

// correctionName is the source's name as the agents that deliver its corrections see it.
func correctionName(source string) string {
	dir, name := path.Split(source)
	return dir + "correction-" + name
}
