package jsonl

import (
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

// Printer formats records of any type as lines of JSON.
type Printer struct {
	last    *udr.Type
	encoder format.Encoder
}

// Append adds the line of r to dst.
func (p *Printer) Append(dst []byte, r *udr.Record) (_ []byte, err error) {
	if r.Type() != p.last {
		if p.encoder, err = Format.NewEncoder(r.Type(), format.WriteOptions{}); err != nil {
			return nil, err
		}
		p.last = r.Type()
	}
	return p.encoder.Append(dst, r)
}
