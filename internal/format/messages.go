package format

import (
	"context"
	"errors"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Connected is a [Decoder] that may need a connection of the system file.
type Connected interface {
	Connect(agent.Config) error
}

// MessageEncoder writes each record as a message of its own.
type MessageEncoder interface {
	// Prepare comes before each batch. Its errors are transient or fatal.
	Prepare(ctx context.Context) error
	// Encode fails only if this record cannot be written.
	Encode(r *udr.Record) ([]byte, error)
}

// RefuseAll returns a mistake for each option that is set, and for a type that is not the format's own.
func (o ReadOptions) RefuseAll(format string, given, own *udr.Type) error {
	err := errors.Join(refuseOptions(format, o), noColumns(format, "columns", len(o.Columns) > 0))
	if o.Framing {
		err = errors.Join(err, agent.Mistakef("framing", "the format %s cannot show its framing; remove it", format))
	}
	if given != nil && given != own {
		err = errors.Join(err, agent.Mistakef("type", "the schema gives the type, %s; remove type", own))
	}
	return err
}

// RefuseAll returns a mistake for each option that is set.
func (o WriteOptions) RefuseAll(format string) error { return refuseOptions(format, o) }
