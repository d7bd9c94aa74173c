// Meters is weir with agents and types for electricity meters.
package main

import (
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/weir"
)

func main() {
	weir.Main(
		simulateFactory, calibrateFactory, accumulateFactory, dropFactory,
		agent.DefineType[Reading](), agent.DefineFunction("isTestMeter", isTestMeter),
	)
}
