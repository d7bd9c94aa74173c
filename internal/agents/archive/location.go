package archive

import "github.com/weir/weir/pkg/agent"

// Locate implements [agent.Locator]. A source that is archived twice is kept once.
func (*archiver) Locate(agent.System) agent.Location { return agent.Location{} }
