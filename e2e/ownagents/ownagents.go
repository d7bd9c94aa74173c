// Package ownagents holds the agents that tests add to weir, as an outsider would.
package ownagents

import "github.com/weir/weir/pkg/agent"

// All holds what they add.
var All = []agent.Extension{
	agent.Define("ticker", func(struct{}) ticker { return ticker{} }),
	agent.Define("gate", func(g gate) *gate { return &g }),
	agent.Define("reach", func(r reach) *reach { return &r }),
	agent.Define("linger", func(l linger) *linger { return &l }),
	trips, agent.DefineFunction("toll", toll),
}
