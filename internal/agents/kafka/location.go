package kafka

import (
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

// Locate implements [agent.Locator].
func (c *collector) Locate(system agent.System) agent.Location {
	return agent.Location{Place: connect.PlaceOf(system, c.Connection) + "/" + c.Topic}
}
