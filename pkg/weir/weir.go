// Package weir is the weir program, for builds that add agents of their own.
package weir

import (
	"os"

	"github.com/weir/weir/internal/cli"
	"github.com/weir/weir/pkg/agent"
)

// Main runs the command line with the built-in agents and these, and exits.
func Main(agents ...agent.Factory) {
	os.Exit(cli.Execute(os.Args[1:], os.Stdout, os.Stderr, agents))
}
