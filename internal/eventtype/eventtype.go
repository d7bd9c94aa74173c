// Package eventtype says which types of event agents, scripts and users may not send. It
// knows nothing of how events are kept, so that scripts can ask it.
package eventtype

import "slices"

// IsReserved reports whether only weir itself sends events of a type.
func IsReserved(name string) bool {
	return slices.Contains([]string{"run", "batch", "failure", "debug", "alert", "change"}, name)
}
