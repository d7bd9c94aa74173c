// Weir is weir with the tests' own agents.
package main

import (
	"github.com/weir/weir/e2e/ownagents"
	"github.com/weir/weir/pkg/weir"
)

func main() { weir.Main(ownagents.All...) }
