package post

import (
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

// Locate implements [agent.Locator].
func (p *poster) Locate(system agent.System) agent.Location {
	return agent.Location{Place: connect.PlaceOf(system, p.Connection)}
}
