package fetch

import (
	"path"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// Locate implements [agent.Locator].
func (c *collector) Locate(agent.System) agent.Location {
	return agent.Location{Place: strings.TrimSuffix(c.server.Account(), "/") + path.Join("/", c.Dir), Pattern: c.Match, Removes: !c.leaves()}
}
