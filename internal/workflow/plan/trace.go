package plan

import (
	"cmp"
	"fmt"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// NoTrail is the [Graph.Trace] of a workflow whose batches keep no trail.
const NoTrail = "none"

// findTraceKeys finds the field by which the records of each of a decoder's routes are traced.
func (p *Plan) findTraceKeys(n *Node) {
	name := p.trace
	if traceable, suggests := n.First.(Traceable); suggests {
		name = cmp.Or(name, traceable.TraceKey())
	}
	if !is[agent.Decoder](n.First) || name == "" || name == NoTrail {
		return
	}
	for i, out := range n.Outputs {
		if out.Carries == nil || out.Carries == udr.BytesType {
			continue
		}
		if path, err := out.Carries.Path(name); err == nil && path.Field().Type.Kind() < udr.KindRecord {
			n.Outputs[i].TraceKey = &path
		}
	}
}

// CheckTrace reports a workflow's trace key that no decoded record has.
func (p *Plan) CheckTrace() error {
	var fields []string
	for _, n := range p.Nodes {
		for _, out := range n.Outputs {
			if out.TraceKey != nil || n.unsure {
				return nil
			} else if is[agent.Decoder](n.First) && out.Carries != nil {
				fields = append(fields, out.Carries.FieldNames()...)
			}
		}
	}
	if p.trace == "" || p.trace == NoTrail {
		return nil
	}
	return fmt.Errorf("no decoded record has a single value named %q%s", p.trace, suggest.Hint(p.trace, fields))
}

// KeepsTrail reports whether batches note what becomes of each record.
func (p *Plan) KeepsTrail() bool { return p.trace != NoTrail }
