// Package script compiles and runs weir's script language, a subset of Go that
// docs/build/scripts.md describes.
//
// go/parser reads a script, and go/types checks it against declarations made from
// the workflow's descriptors. The checked tree compiles to closures, which make up
// a [Program]. A program is shared; each agent value runs it on its own [Machine].
//
// Three rules keep the closures simple. There is no recursion, so every variable
// has one fixed slot. A variable that the script changes in part owns its value,
// which is copied on the way in and out, so all other values are immutable and may
// be shared. And a fault is a panic that never leaves the machine.
//
// The package sees a workflow only through pkg/agent, and knows nothing of files,
// formats or the engine.
package script
