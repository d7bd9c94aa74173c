package agent

import "github.com/weir/weir/pkg/udr"

// Format is a way of writing records as bytes, which decode, encode, lookup tables and
// weir decode know by its name.
type Format struct {
	Name string
	// Suffix ends the names of the files that are written, after a dot: the Name, unless set.
	Suffix string
	// Type is that of its records. If it is nil, the workflow chooses.
	Type *udr.Type
	// NewDecoder makes a decoder of records of type t, whose readers may run concurrently.
	// It is nil if the format cannot be read.
	NewDecoder func(t *udr.Type) (Decoder, error)
	// NewEncoder makes an encoder of records of type t. It is nil if the format cannot be written.
	NewEncoder func(t *udr.Type) (Encoder, error)
}

// Encoder writes one file at a time, of records of one type. Each method adds to dst.
type Encoder interface {
	// Begin starts a file, and forgets any that has not ended.
	Begin(dst []byte) ([]byte, error)
	// Append adds r. An error means that this record cannot be written, and
	// leaves the file's counts and totals as they were.
	Append(dst []byte, r *udr.Record) ([]byte, error)
	// End completes the file.
	End(dst []byte) ([]byte, error)
}
