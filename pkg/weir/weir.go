// Package weir is the weir program, for builds that add agents, record types, formats and
// script functions of their own.
package weir

import (
	"os"

	"github.com/weir/weir/internal/cli"
	_ "github.com/weir/weir/internal/infra/quickstart"
	"github.com/weir/weir/pkg/agent"
)

// Main runs the command line with what is built in and these, and exits.
func Main(extensions ...agent.Extension) {
	os.Exit(cli.Execute(os.Args[1:], os.Stdout, os.Stderr, extensions))
}
