package plan

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/weir/weir/pkg/agent"
)

// Sources returns where the plan reads.
func (p *Plan) Sources() []agent.Location { return p.locations(Collects) }

// Destinations returns where it delivers.
func (p *Plan) Destinations() []agent.Location { return p.locations(Delivers) }

func (p *Plan) locations(plays func(value any) bool) (all []agent.Location) {
	for _, n := range p.Nodes {
		if !plays(n.First) {
			continue
		}
		if location := p.locate(n); location.Place != "" {
			all = append(all, location)
		}
	}
	return all
}

func (p *Plan) locate(n *Node) agent.Location {
	if locator, locates := n.First.(agent.Locator); locates {
		return locator.Locate(system{p.system, p, n.Name})
	}
	if user, fills := n.First.(DiskUser); fills {
		return agent.Location{Place: string(user.Folder())}
	}
	settings, _ := json.Marshal(n.Settings) // what cannot be encoded tells nothing apart
	digest := sha256.Sum256(append(settings, p.system.Context()...))
	return agent.Location{Place: fmt.Sprintf("%s (settings %x)", n.Factory.Kind(), digest[:4])}
}

// IsEmpty reports whether a forwarder knows that there is no output at a destination.
func (p *Plan) IsEmpty(ctx context.Context, destination agent.Location) (_ bool, err error) {
	defer survive(&err)
	for _, n := range p.Nodes {
		if inspector, inspects := n.First.(Inspector); inspects && p.locate(n) == destination {
			return inspector.IsEmpty(ctx)
		}
	}
	return false, nil
}
