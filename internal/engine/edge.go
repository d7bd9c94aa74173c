package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// side is where an agent stands to the edge of its graph: the agents at which a source's
// records stop being records of that batch, since they are encoded, delivered or added up.
// What reaches the edge is what counts as delivered, and corrections enter there.
type side uint8

const (
	beforeEdge side = iota
	onEdge
	pastEdge
)

// The fields that mark a correction.
const (
	kindField = "correction"
	ofField   = "corrects"
)

// edge is what an agent on the edge needs for corrections.
type edge struct {
	// seed sets its records' fingerprints apart from another agent's.
	seed uint64
	// marked is its input with the fields that mark a correction, and shared is [node.shared] for that.
	marked *udr.Type
	shared func() (any, error)
	// amounts holds the positions of the fields that a reversal negates.
	amounts []int
}

// findEdge comes after all agents are configured.
func (p *Plan) findEdge() {
	for _, n := range p.nodes {
		n.joined = n.input != udr.BytesType && (len(n.from) > 1 || len(n.from) == 1 && n.from[0].joined)
		switch {
		case slices.ContainsFunc(n.from, func(before *node) bool { return before.side != beforeEdge }),
			n.input == udr.BytesType && !is[agent.Decoder](n.first):
			n.side = pastEdge
		case n.input == nil || n.input.Kind() != udr.KindRecord:
		case delivers(n.first) || n.aggregates != "" || n.Roll != nil || n.sends(true):
			n.edge = edge{seed: xxh3.HashString(n.Name), marked: withMarks(n.input)}
			n.side = onEdge
			for i, field := range n.input.Fields() {
				if slices.Contains(p.amounts, field.Name) {
					n.edge.amounts = append(n.edge.amounts, i)
				}
			}
		}
	}
	for _, n := range slices.Backward(p.nodes) {
		if delivers(n.first) {
			n.sinks = []string{n.Name}
		}
		for _, out := range n.outputs {
			for i := 0; out.carries == udr.BytesType && i < len(out.to); i++ {
				n.sinks = append(n.sinks, out.to[i].sinks...)
			}
		}
	}
}

// sends reports whether n has a route of raw bytes or, if not raw, of records.
func (n *node) sends(raw bool) bool {
	return slices.ContainsFunc(n.outputs, func(out output) bool { return out.carries != nil && (out.carries == udr.BytesType) == raw })
}

// withMarks returns nil if t uses one of the names for something else.
func withMarks(t *udr.Type) *udr.Type {
	fields := slices.Clone(t.Fields())
	for _, name := range []string{kindField, ofField} {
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

func canBeAmount(field udr.Field) bool {
	return slices.Contains([]udr.Kind{udr.KindInt, udr.KindDecimal, udr.KindDuration}, field.Type.Kind())
}

// holdsNumbers reports whether a field has any, however deep.
func holdsNumbers(field udr.Field) bool {
	switch t := field.Type; t.Kind() {
	case udr.KindRecord:
		return slices.ContainsFunc(t.Fields(), holdsNumbers)
	case udr.KindList, udr.KindTable, udr.KindMap:
		return holdsNumbers(udr.Field{Type: t.Elem()})
	}
	return canBeAmount(field) || field.Type.Kind() == udr.KindFloat
}

// CheckAmounts reports an amount that no delivered record has, or that is no number.
func (p *Plan) CheckAmounts() (err error) {
	var all []string
	for _, n := range p.nodes {
		if n.unsure {
			return nil
		} else if n.side != onEdge {
			continue
		}
		all = append(all, n.input.FieldNames()...)
		for _, i := range n.edge.amounts {
			if field := n.input.Fields()[i]; !canBeAmount(field) {
				err = cmp.Or(err, fmt.Errorf("%s is %s, but only an int, a decimal or a duration can be negated exactly", field.Name, field.Type))
			}
		}
	}
	for _, name := range p.amounts {
		if !slices.Contains(all, name) {
			err = cmp.Or(err, fmt.Errorf("no record that is delivered has a field %q%s", name, suggest.Hint(name, all)))
		}
	}
	return err
}

// CheckCorrectable returns why the plan cannot correct what it has delivered, if there is a reason.
func (p *Plan) CheckCorrectable() error {
	switch {
	case p.realtime:
		return errors.New("a realtime workflow's input cannot be read again")
	case p.trace == NoTrail:
		return errors.New("it has trace: none, so it would not know later what it has corrected")
	}
	for _, n := range p.nodes {
		if why := p.whyUncorrectable(n); why != "" {
			return fmt.Errorf("%s %s", n.Name, why)
		}
	}
	return nil
}

func (p *Plan) whyUncorrectable(n *node) string {
	switch {
	case is[Inlet](n.first):
		return "receives the records of other workflows, which are not kept"
	case is[Outlet](n.first):
		return "sends to another workflow, which would take corrections for new records"
	case n.side == pastEdge && n.input != udr.BytesType && slices.ContainsFunc(n.from, func(before *node) bool { return before.side == beforeEdge }):
		return "is given both the records of sources and those of an aggregate"
	case n.side != onEdge:
	case n.aggregates != "" && !is[agent.Retractor](n.first):
		return "cannot take a record out of an aggregate"
	case n.aggregates != "":
	case is[agent.CorrectionRefuser](n.first) && n.first.(agent.CorrectionRefuser).RefusesCorrections() != "":
		return "takes no corrections: " + n.first.(agent.CorrectionRefuser).RefusesCorrections()
	case n.sends(false):
		return "both passes records on and ends them; give the roll or the encoding an agent of its own"
	case n.edge.marked == nil:
		return fmt.Sprintf("is given a field %s or %s that is no string, and corrections need those names", kindField, ofField)
	case len(p.amounts) == 0:
		return "delivers records, but the workflow does not say which fields a reversal negates; add a line such as amounts: [charge]"
	}
	return ""
}

// afterAggregates returns the agents that work on the results of aggregates, and are no
// part of a re-rate.
func (p *Plan) afterAggregates() []string {
	return names(slices.DeleteFunc(slices.Clone(p.nodes), func(n *node) bool { return n.side != pastEdge || !n.sends(false) }))
}

// Copies reports whether a forwarder is given a collector's own bytes.
func (p *Plan) Copies(forwarder string) bool {
	n := find(p.nodes, forwarder)
	return n != nil && slices.ContainsFunc(n.from, func(before *node) bool { return collects(before.first) })
}
