// Package format says what a file format provides. Each format is a package below
// this one; none knows of workflows, batches or storage.
package format

import (
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Format is a way of spelling records as bytes. The errors of its functions are
// [*agent.Mistake]s in the options, joined if there are several.
type Format struct {
	Name string
	// NewDecoder makes a decoder of records of type t. If t is nil, the format's
	// own type is meant, or else whatever the input says of itself.
	NewDecoder func(t *udr.Type, options ReadOptions) (Decoder, error)
	// NewEncoder makes an encoder of records of type t. It is nil if the format
	// cannot be written.
	NewEncoder func(t *udr.Type, options WriteOptions) (Encoder, error)
}

// Decoder reads streams of one format. Its readers may run concurrently.
type Decoder interface {
	agent.Decoder
	// Type returns the type of the records, or nil if only the input can tell.
	Type() *udr.Type
}

// Encoder writes records of one type.
type Encoder interface {
	// Header returns what stands before the first record of a file.
	Header() []byte
	// Append adds r to dst. An error means that this record cannot be written.
	Append(dst []byte, r *udr.Record) ([]byte, error)
}
