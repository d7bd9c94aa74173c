// Package parquet reads and writes records as Apache Parquet. It knows nothing of what they mean.
package parquet

import (
	"bytes"

	library "github.com/parquet-go/parquet-go"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Format is Parquet. It is written with Zstandard.
var Format = format.Format{Name: "parquet", Extension: "parquet", Goal: wrapping.Rows, NewDecoder: newDecoder, NewEncoder: newEncoder}

// groupSize bounds memory, since a row group is held until it is complete.
const groupSize = 32 << 20

type encoder struct {
	root   *column
	writer *library.GenericWriter[any]
	// ready is what the writer has finished.
	ready    bytes.Buffer
	buffered int // about how many bytes of values it has not

	shredder shredder
	row      library.Row
}

func newEncoder(t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	if err := options.RefuseColumns("parquet"); err != nil {
		return nil, err
	}
	e := new(encoder)
	leaves := 0
	root, node, err := newColumn(t, &leaves)
	if err != nil {
		return nil, agent.Mistakef("format", "%v", err)
	}
	e.root, e.shredder.leaves = root, make([][]library.Value, leaves)
	e.writer = library.NewGenericWriter[any](&e.ready, library.NewSchema(t.String(), node), library.Compression(&library.Zstd))
	return e, nil
}

func (e *encoder) Begin(dst []byte) ([]byte, error) {
	e.ready.Reset()
	e.writer.Reset(&e.ready)
	e.buffered = 0
	return dst, nil
}

func (e *encoder) Append(dst []byte, r *udr.Record) (_ []byte, err error) {
	if e.row, err = e.shredder.row(e.row[:0], e.root, r); err != nil {
		return dst, err
	}
	if _, err := e.writer.WriteRows([]library.Row{e.row}); err != nil {
		return dst, err
	}
	e.buffered += e.shredder.size
	if e.buffered >= groupSize {
		e.buffered, err = 0, e.writer.Flush()
	}
	return e.drain(dst), err
}

func (e *encoder) End(dst []byte) ([]byte, error) {
	err := e.writer.Close()
	return e.drain(dst), err
}

func (e *encoder) drain(dst []byte) []byte { return append(dst, e.ready.Next(e.ready.Len())...) }
