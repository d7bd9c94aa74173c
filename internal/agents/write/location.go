package write

import "github.com/weir/weir/pkg/agent"

// Locate implements [agent.Locator].
func (w *writer) Locate(agent.System) agent.Location {
	return agent.Location{Place: string(w.settings.Dir), Pattern: w.settings.Name}
}
