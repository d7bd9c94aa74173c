package disk

import "github.com/weir/weir/pkg/agent"

// Locate implements [agent.Locator].
func (c *collector) Locate(agent.System) agent.Location {
	return agent.Location{Place: string(c.Dir), Pattern: c.Match, Removes: !c.leaves()}
}
