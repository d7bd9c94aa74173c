package rerate

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// decisions implements [engine.History] for one pipeline. What went to ECS from an agent is its
// entry's business, or it would be billed twice.
type decisions struct {
	plan *plan.Plan
	// past and withheld are by the index of the agent.
	past         []*trail.Decisions
	withheld     []withholding
	resumed      resumed
	fingerprints trail.Fingerprinter
}

// withholding is what an agent has been kept from.
type withholding struct {
	// The sums add up fingerprints, to tell whether the workflow now brings other records.
	all, inECS uint64
	// deferred holds the fingerprints of those that were deferred and no duplicates, by place.
	deferred map[string]uint64
	// hasSiblings means that one of them has had siblings, from which only its place tells it.
	hasSiblings bool
}

func newDecisions(p *plan.Plan, past trail.Past, resumed resumed) *decisions {
	d := &decisions{plan: p, resumed: resumed}
	for _, n := range p.Nodes {
		d.withheld = append(d.withheld, withholding{deferred: map[string]uint64{}})
		d.past = append(d.past, past[n.Name])
	}
	return d
}

func (d *decisions) Verdict(at *plan.Node, origin *udr.Origin, nth int, key trail.KeyStart) (agent.Verdict, trail.Match) {
	return d.past[at.Index].Verdict(origin, nth, key)
}

func (d *decisions) Withholds(at *plan.Node, r *udr.Record, nth int) bool {
	past, withheld := d.past[at.Index], &d.withheld[at.Index]
	if !past.InECS(&r.Origin) {
		return false
	}
	aside, refused := past.SetAside(&r.Origin, nth), past.Refused(&r.Origin)
	if aside || refused {
		fingerprint := d.fingerprints.Of(r, at.Boundary.Seed)
		withheld.all += fingerprint
		if !past.Deferred(&r.Origin, nth) {
			withheld.inECS += fingerprint
		} else if at.Keys == nil || d.resumed.mayHave(&r.Origin) {
			withheld.deferred[placeOf(r)] += fingerprint
		}
	}
	withheld.hasSiblings = withheld.hasSiblings || nth > 0 && !refused
	return aside
}

func (d *decisions) HasEntry(at *plan.Node, origin *udr.Origin) bool {
	return d.past[at.Index].SetAside(origin, 0)
}

func (d *decisions) HasLaterEntry(at *plan.Node, origin *udr.Origin) bool {
	return slices.ContainsFunc(d.plan.Nodes, func(later *plan.Node) bool { return later.Follows(at) && d.past[later.Index].InECS(origin) })
}

// compare returns a caveat for each agent whose entries in ECS are not what the workflow would now bring it.
func (d *decisions) compare(previous *decisions, source string) (caveats []Caveat, _ error) {
	for _, n := range d.plan.Nodes {
		before := previous.plan.Find(n.Name)
		if before == nil {
			continue
		}
		was, is := previous.withheld[before.Index], d.withheld[n.Index]
		if was.all != is.all && (was.hasSiblings || is.hasSiblings) {
			return nil, fmt.Errorf("%s is given several records of one line, of which some went to ECS, and the agents before it no longer make the same; "+
				"so nobody can tell which of them to deliver", n.Name)
		}
		if was.inECS != is.inECS {
			caveats = append(caveats, Caveat{InECS: true, Agent: n.Name, Message: fmt.Sprintf(
				"records of %s went to ECS from here, and the agents before this one would now make something else of them, "+
					"but their entries, and what a replay has delivered of those, cannot be corrected for that", source)})
		}
		if places := changedPlaces(was.deferred, is.deferred); places != "" {
			caveats = append(caveats, Caveat{Agent: n.Name, Message: fmt.Sprintf(
				"%s waited here for the duplicate keys of another batch, and cannot be corrected for what the agents before this one would now do", places)})
		}
	}
	return caveats, nil
}

// arrival is a record at the output boundary.
type arrival struct {
	*udr.Record
	fingerprint uint64
	// owned means that its memory outlasts its block.
	owned bool
}

// arrivals appends the records of a block that a receiver took. It adds all to a digest, as the first run did.
func (d *decisions) arrivals(to []arrival, at *plan.Node, block []*udr.Record, digest *uint64) []arrival {
	for _, r := range block {
		fingerprint := d.fingerprints.Of(r, at.Boundary.Seed)
		*digest += fingerprint
		if !d.past[at.Index].Refused(&r.Origin) {
			to = append(to, arrival{Record: r, fingerprint: fingerprint})
		}
	}
	return to
}
