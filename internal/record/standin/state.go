package standin

import "github.com/weir/weir/pkg/agent"

// Layout knows how one kind of aggregator encodes its states and partials. Each log has one of its own,
// which is shown what lies under the key "" first, and then all that may hold the identifier.
type Layout interface {
	// Replace gives a state or a partial the stand-in, and reports whether it is of the layout's kind.
	// It changes no byte of the data that it is given.
	Replace(kept *Kept) (isOwn bool)
	// Obstacle says why what it has been shown cannot go on under the stand-in, and what to do. It is empty if it can.
	Obstacle() string
}

// Kept is a state or a partial.
type Kept struct {
	agent.State
	// Moved holds the new key of each further state that must follow this one.
	Moved map[string]string
}
