package query

import "github.com/weir/weir/pkg/agent"

// Locate implements [agent.Locator].
func (c *collector) Locate(agent.System) agent.Location {
	return agent.Location{Place: c.db.Place() + "/" + c.Table}
}
