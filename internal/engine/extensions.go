package engine

import (
	"fmt"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// codeUncomputable marks a record of a Go type whose setters or getters have failed.
const codeUncomputable = "CANNOT_COMPUTE"

func (c *configuration) Functions() []agent.Function { return c.plan.functions }

// cancelAt cancels the batch of a record that was decoded, and whose bytes are gone.
func (s *step) cancelAt(origin udr.Origin, cause error) error {
	if origin.Line > 0 {
		return &Cancellation{s.node.Name, fmt.Sprintf("line %d: %v", origin.Line, cause)}
	}
	return &Cancellation{s.node.Name, fmt.Sprintf("byte %d: %v", origin.Offset, cause)}
}

// RoleOf names what the agents of a factory do.
func RoleOf(factory agent.Factory) string {
	switch value := factory.New(factory.NewSettings()); {
	case starts(value):
		return "collector"
	case delivers(value):
		return "forwarder"
	}
	return "processor"
}
