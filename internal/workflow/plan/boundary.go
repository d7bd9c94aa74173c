package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Side is where an agent stands to the output boundary: the agents at which a source's records
// stop being records of that batch, since they are encoded, delivered or added up. What reaches
// the boundary is what counts as delivered, and corrections enter there. The records that a
// [Releaser] routes begin anew, and have a boundary of their own.
type Side uint8

// The sides.
const (
	BeforeBoundary Side = iota
	OnBoundary
	PastBoundary
)

// The fields that mark a correction.
const (
	CorrectionField = "correction"
	CorrectsField   = "corrects"
)

// Boundary is what corrections need to know of an agent on it.
type Boundary struct {
	// Seed sets its records' fingerprints apart from another agent's.
	Seed uint64
	// Marked is its input with the fields that mark a correction, or nil if it cannot have those.
	Marked *udr.Type
	// Amounts holds the positions of the fields that a reversal negates.
	Amounts []int
	// Listed means that the workflow's amounts name one of those, and Released that a [Releaser] is upstream.
	Listed, Released bool
}

// findBoundary comes after all agents are configured.
func (p *Plan) findBoundary() {
	for _, n := range p.Nodes {
		n.Joined = n.Input != udr.BytesType && (len(n.From) > 1 || len(n.From) == 1 && n.From[0].Joined)
		n.Alerts = len(n.From) > 0 && !slices.ContainsFunc(n.From, func(before *Node) bool { return !before.Alerts && !before.alerts(n) })
		switch {
		case slices.ContainsFunc(n.From, func(before *Node) bool { return !before.LeadsToBoundary(n) }),
			n.Input == udr.BytesType && !is[agent.Decoder](n.First):
			n.Side = PastBoundary
		case n.Input == nil || n.Input.Kind() != udr.KindRecord:
		case Delivers(n.First) || n.Aggregates != "" || n.Roll != nil || n.Sends(true):
			n.Boundary = p.boundaryOf(n)
			n.Side = OnBoundary
		}
	}
	for _, n := range slices.Backward(p.Nodes) {
		if Delivers(n.First) {
			n.Sinks = []string{n.Name}
		}
		for _, out := range n.Outputs {
			for i := 0; out.Carries == udr.BytesType && i < len(out.To); i++ {
				n.Sinks = append(n.Sinks, out.To[i].Sinks...)
			}
		}
	}
}

func (p *Plan) boundaryOf(n *Node) Boundary {
	b := Boundary{Seed: xxh3.HashString(n.Name), Marked: withMarks(n.Input)}
	var implied []string
	for before := range n.upstream {
		if before.Releases {
			b.Released = true
			implied = append(implied, before.First.(Releaser).Quantities()...)
		}
	}
	for i, field := range n.Input.Fields() {
		listed := slices.Contains(p.Amounts, field.Name)
		b.Listed = b.Listed || listed
		if listed || slices.Contains(implied, field.Name) && CanBeAmount(field) {
			b.Amounts = append(b.Amounts, i)
		}
	}
	return b
}

// LeadsToBoundary reports whether the records that n routes to another agent have yet to reach one.
func (n *Node) LeadsToBoundary(to *Node) bool {
	return n.Side == BeforeBoundary || n.Side == OnBoundary && n.Releases && !n.alerts(to)
}

// alerts reports whether n is a [Releaser], and routes something else than its records to another agent.
func (n *Node) alerts(to *Node) bool {
	return n.Releases && !slices.Contains(n.Outputs[agent.Main].To, to)
}

// Sends reports whether n has a route of raw bytes or, if not raw, of records.
func (n *Node) Sends(raw bool) bool {
	return slices.ContainsFunc(n.Outputs, func(out Output) bool { return out.Carries != nil && (out.Carries == udr.BytesType) == raw })
}

// withMarks returns nil if t uses one of the names for something else.
func withMarks(t *udr.Type) *udr.Type {
	fields := slices.Clone(t.Fields())
	for _, name := range []string{CorrectionField, CorrectsField} {
		if i, has := t.Index(name); !has {
			fields = append(fields, udr.Field{Name: name, Type: udr.StringType, Optional: true})
		} else if fields[i].Type != udr.StringType {
			return nil
		}
	}
	if len(fields) == len(t.Fields()) {
		return t
	}
	marked, _ := udr.RecordType(t.String(), fields...)
	return marked
}

// CanBeAmount reports whether a field can be negated exactly.
func CanBeAmount(field udr.Field) bool {
	return slices.Contains([]udr.Kind{udr.KindInt, udr.KindDecimal, udr.KindDuration}, field.Type.Kind())
}

// CheckAmounts reports an amount that no delivered record has, or that is no number.
func (p *Plan) CheckAmounts() (err error) {
	var all []string
	for _, n := range p.Nodes {
		if n.unsure {
			return nil
		} else if n.Side != OnBoundary {
			continue
		}
		all = append(all, n.Input.FieldNames()...)
		for _, i := range n.Boundary.Amounts {
			if field := n.Input.Fields()[i]; !CanBeAmount(field) {
				err = cmp.Or(err, fmt.Errorf("%s is %s, but only an int, a decimal or a duration can be negated exactly", field.Name, field.Type))
			}
		}
	}
	for _, name := range p.Amounts {
		if !slices.Contains(all, name) {
			err = cmp.Or(err, fmt.Errorf("no record that is delivered has a field %q%s", name, suggest.Hint(name, all)))
		}
	}
	return err
}

// Copies reports whether a forwarder is given a collector's own bytes.
func (p *Plan) Copies(forwarder string) bool {
	n := p.Find(forwarder)
	return n != nil && slices.ContainsFunc(n.From, func(before *Node) bool { return Collects(before.First) })
}
