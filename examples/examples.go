// Package examples holds the example workflows for weir init. It is no part of the public API.
package examples

import "embed"

// Files has a folder for each example. The patterns leave out what a run in a checkout
// writes: out, and the data folder .weir, which *.weir would match.
//
//go:embed */*.yaml */?*.weir */*.csv */*.asn */*.sql */*.md */notices */sample* */tests
var Files embed.FS
