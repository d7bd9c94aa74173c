// Package udr holds usage records and the descriptors that give them a type.
//
// A [Type] describes a value, a [Value] holds one without boxing it, and a
// [Record] is a row of values laid out by its type. The package knows nothing
// of workflows, formats or storage.
package udr
