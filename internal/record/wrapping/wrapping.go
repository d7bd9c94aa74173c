// Package wrapping says how far a source is to be unwrapped. Package compression does that,
// with large libraries which formats and plans then need not import.
package wrapping

// Goal is what a source's reader takes, which decides what is unwrapped for it.
type Goal int

// Each goal has all that is unwrapped for the one before it. Their numbers are stored.
const (
	// AnyBytes has one layer of gzip or zstd undone. It is for what weir only passes on, or another's code reads.
	AnyBytes Goal = iota
	// Records has zip archives opened too.
	Records
	// Text has workbooks, UTF-16 and lines that end in CR turned into lines of UTF-8.
	Text
	// Objects has a JSON array turned into a line for each element.
	Objects
	// Rows has the records of Avro and Parquet files taken out of their blocks and columns.
	Rows
)

// Reader is an agent that knows the goal of its input.
type Reader interface {
	Goal() Goal
}

// Unwrapper is a collector that is told the goal of its sources before its first scan.
type Unwrapper interface {
	UnwrapFor(Goal)
}
