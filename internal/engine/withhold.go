package engine

import (
	"fmt"
	"slices"

	"github.com/weir/weir/pkg/udr"
)

// withholding is what an agent is kept from when a batch is rated again: the records that
// went to ECS from it before. Those are their entries' business, or they would be billed twice.
type withholding struct {
	// sum adds up their fingerprints, to tell whether the workflow now brings others.
	sum uint64
	// crowded means that one of them has had siblings, from which only its place tells it.
	crowded bool
}

// withholds counts a record among its siblings, and reports whether it is such a one.
func (s *step) withholds(r *udr.Record) bool {
	nth := s.consumed.next(&r.Origin)
	if !s.past.InECS(&r.Origin) {
		return false
	}
	aside := s.past.SetAside(&r.Origin, nth)
	if aside || s.past.Refused(&r.Origin) {
		s.withholding.sum += s.fingerprint(r)
	}
	s.withholding.crowded = s.withholding.crowded || nth > 0 && !s.past.Refused(&r.Origin)
	return aside
}

// hasEntryDownstream reports whether a later agent has sent a record of an origin to ECS before.
// The replay of a second entry would deliver it again.
func (s *step) hasEntryDownstream(origin *udr.Origin) bool {
	return s.repeats && slices.ContainsFunc(s.pipeline.steps, func(later *step) bool { return later.node.upstream[s.node] && later.past.InECS(origin) })
}

// compareWithheld returns a doubt for each agent whose entries in ECS are not what the
// workflow would now bring it.
func (p *Pipeline) compareWithheld() (doubts []Doubt, _ error) {
	for _, s := range p.steps {
		n := find(p.former.plan.nodes, s.node.Name)
		if n == nil {
			continue
		}
		switch was := p.former.steps[n.index].withholding; {
		case was.sum == s.withholding.sum:
		case was.crowded || s.withholding.crowded:
			return nil, fmt.Errorf("%s is given several records of one line, of which some went to ECS, and the agents before it no longer make the same; "+
				"so nobody can tell which of them to deliver", s.node.Name)
		default:
			doubts = append(doubts, Doubt{InECS: true, Agent: s.node.Name, Message: fmt.Sprintf(
				"records of %s went to ECS from here, and the agents before this one would now make something else of them, "+
					"but their entries, and what a replay has delivered of those, cannot be corrected for that", p.job.Source.Name)})
		}
	}
	return doubts, nil
}
