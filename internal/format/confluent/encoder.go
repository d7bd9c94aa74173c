package confluent

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/weir/weir/internal/connect/registry"
	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/pkg/udr"
)

type encoder struct {
	codec    Codec
	registry *registry.Client
	subject  string
	// id is 0 until it is known.
	id int

	// fit takes records of the type from.
	fit  exact.Fitter
	from *udr.Type
}

func (e *encoder) Prepare(ctx context.Context) (err error) {
	if e.id == 0 {
		e.id, err = e.registry.ID(ctx, e.subject, e.codec.Schema)
	}
	return err
}

// expect is needed for each record, since one that waited to be sent has the type of its own day.
func (e *encoder) expect(t *udr.Type) error {
	if t == e.from {
		return nil
	}
	fit, err := exact.NewFitter(t, e.codec.Type)
	if err != nil {
		return err
	}
	e.fit = fit
	e.from = t
	return nil
}

func (e *encoder) Encode(r *udr.Record) ([]byte, error) {
	if err := e.expect(r.Type()); err != nil {
		return nil, err
	}
	fitted, err := e.fit(udr.RecordValue(r))
	if err != nil {
		return nil, err
	}
	message, err := e.codec.Append(binary.BigEndian.AppendUint32([]byte{0}, uint32(e.id)), fitted.Record())
	if err != nil {
		return nil, err
	}
	return message, CheckSize(len(message) - headerSize)
}

// CheckSize refuses a record's encoding that is too long.
func CheckSize(size int) error {
	if size > MaxSize {
		return fmt.Errorf("the record has %d bytes, which is over the limit of %d MiB", size, MaxSize>>20)
	}
	return nil
}
