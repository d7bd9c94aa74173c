package avro

import (
	"bytes"
	"crypto/sha256"

	"github.com/klauspost/compress/flate"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/confluent"
	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// blockSize is that at which a block is closed, before compression.
const blockSize = 64 << 10

// encoder writes container files with deflate, the one codec that every reader has.
type encoder struct {
	*codec
	fit exact.Fitter
	// sync follows from the schema, so that a batch which is done again gives the same bytes.
	sync string

	block    []byte
	count    int
	packed   bytes.Buffer
	deflater *flate.Writer
}

func (c *codec) newEncoder(t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	fit, err := exact.NewFitter(t, c.typ)
	if err != nil {
		return nil, agent.Mistakef("format", "%v", err)
	}
	digest := sha256.Sum256([]byte(c.text))
	deflater, _ := flate.NewWriter(nil, flate.DefaultCompression) // which is a valid level
	return &encoder{codec: c, fit: fit, sync: string(digest[:avro.SyncSize]), deflater: deflater}, options.RefuseColumns(c.name)
}

func (e *encoder) Begin(dst []byte) ([]byte, error) {
	e.block = e.block[:0]
	e.count = 0
	return avro.Header{Schema: e.text, Codec: "deflate", Sync: e.sync}.Append(dst), nil
}

func (e *encoder) Append(dst []byte, r *udr.Record) ([]byte, error) {
	fitted, err := e.fit(udr.RecordValue(r))
	if err != nil {
		return dst, err
	}
	block, err := e.appendRecord(e.block, fitted.Record())
	if err != nil {
		return dst, err
	}
	if err := confluent.CheckSize(len(block) - len(e.block)); err != nil {
		return dst, err
	}
	e.block = block
	e.count++
	if len(e.block) >= blockSize {
		dst = e.closeBlock(dst)
	}
	return dst, nil
}

func (e *encoder) End(dst []byte) ([]byte, error) { return e.closeBlock(dst), nil }

func (e *encoder) closeBlock(dst []byte) []byte {
	if e.count == 0 {
		return dst
	}
	e.packed.Reset()
	e.deflater.Reset(&e.packed)
	_, _ = e.deflater.Write(e.block) // a buffer takes everything
	_ = e.deflater.Close()
	dst = avro.AppendBlock(dst, e.count, e.packed.Bytes(), e.sync)
	e.block = e.block[:0]
	e.count = 0
	return dst
}
