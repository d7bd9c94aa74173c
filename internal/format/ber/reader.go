package ber

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

type decoder struct {
	*plan
	zone *localtime.Zone
}

func (d decoder) Routes() []format.Route { return format.MainRoute(d.typ) }

// state is what a reader stores in order to go on.
type state struct {
	// Bad is the span of the last bad record. A stream that starts where it does is its replay.
	Bad *span `json:"bad,omitempty"`
	// Records counts those of the file or, with an envelope, of the present value.
	Records  int64         `json:"records,omitempty"`
	File     *fileHeader   `json:"file,omitempty"`
	Envelope envelopeState `json:"envelope,omitzero"`
}

type span struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

type reader struct {
	*plan
	state
	in     source
	values valueDecoder
	// carried has a value for each of the plan's carried fields.
	carried []udr.Value
	// replaying means that the stream holds a record with nothing round it.
	replaying bool
	err       error
}

func (d decoder) Decode(in agent.Stream, resume []byte) agent.RecordReader {
	r := &reader{plan: d.plan, in: source{in, d.filler}}
	r.values.zone = d.zone
	r.err = format.RestoreState(resume, &r.state)
	if r.err != nil {
		return r
	}
	r.replaying = r.Bad != nil && r.Bad.Start == in.Offset()
	if r.envelope != nil {
		r.err = r.restoreEnvelope()
	}
	return r
}

func (r *reader) Resume() []byte {
	if !r.replaying && (len(r.Envelope.Open) > 0 || r.withinBadRecord() || r.differsFromHeader()) {
		format.ExpectMore(r.in.Stream)
	}
	return format.SaveState(r.state)
}

func (r *reader) withinBadRecord() bool { return r.Bad != nil && r.in.Offset() < r.Bad.End }

func (r *reader) Read(records agent.Allocator) (*udr.Record, error) {
	if r.err != nil {
		return nil, r.err
	}
	record, err := r.next(records)
	if errors.Is(err, agent.ErrUnfinished) {
		return nil, io.EOF
	}
	return record, err
}

func (r *reader) next(records agent.Allocator) (*udr.Record, error) {
	if !r.replaying {
		if r.withinBadRecord() {
			return nil, &format.SourceError{Offset: r.Bad.Start, Message: fmt.Sprintf("the file ends within a record of %d bytes", r.Bad.End-r.Bad.Start)}
		}
		if err := r.readFileHeader(); err != nil {
			return nil, err
		}
	}
	var err error
	switch {
	case r.frame != nil:
		return r.readFrame(records)
	case r.envelope == nil:
		err = r.seekValue(r.record)
	case !r.replaying:
		err = r.seekItem()
	case r.in.Window() == "":
		err = r.in.Fill()
	}
	if err != nil {
		return nil, err
	}
	return r.readElement(records)
}

// seekValue goes to the next value of n, in a file that is a series of them.
func (r *reader) seekValue(n *node) error {
	if err := r.in.skipFiller(); err != nil {
		return err
	}
	return r.in.refuseFiller(n)
}

// readElement reads the record that the window starts with.
func (r *reader) readElement(records agent.Allocator) (*udr.Record, error) {
	h, err := r.in.header(r.record.name)
	if err != nil {
		return nil, err
	}
	if size := int64(h.size) + h.length; size > maxRecordSize {
		return nil, r.refuseLong(size)
	}
	e, err := r.in.element(r.record.name)
	if err != nil {
		return nil, err
	}
	return r.take(e.whole, e, 0, records)
}

// take consumes the bytes of a record, in which e starts at start.
func (r *reader) take(bytes string, e element, start int, records agent.Allocator) (*udr.Record, error) {
	offset := r.in.Offset()
	v, err := r.values.decode(r.record, e, records)
	if err != nil {
		return nil, r.refuse(bytes, err, offset+int64(start))
	}
	r.in.Advance(len(bytes))
	r.Records++
	record := r.complete(v, records)
	record.Origin.Offset = offset
	return record, nil
}

// complete makes a record of the plan's type from a value and those that are carried.
func (r *reader) complete(v udr.Value, records agent.Allocator) *udr.Record {
	if r.typ == r.record.typ {
		return v.Record()
	}
	record, own := records.New(r.typ), len(r.typ.Fields())-len(r.carried)
	if inner := v.Record(); inner == nil {
		record.Put(0, v)
	} else {
		for i := range own {
			record.Put(i, inner.At(i))
		}
	}
	for i, carried := range r.carried {
		record.Put(own+i, carried)
	}
	return record
}

// refuse consumes a bad record. base is the offset that the place in cause counts from.
func (r *reader) refuse(bytes string, cause error, base int64) error {
	bad := r.bad(format.CodeBadRecord, describe(cause, base), int64(len(bytes)), strings.NewReader(bytes))
	r.in.Advance(len(bytes))
	return bad
}

func (r *reader) refuseLong(size int64) error {
	return r.bad(format.CodeTooLong, fmt.Sprintf("the record of %d bytes %s", size, tooLong), size, &passage{r.in, size})
}

func (r *reader) bad(code, message string, size int64, bytes io.Reader) error {
	offset := r.in.Offset()
	r.Bad = &span{offset, offset + size}
	r.Records++
	return &agent.BadRecord{Code: code, Message: message, Offset: offset, Bytes: bytes}
}

// fileHeader is what a file's header promises. A vendor's promises nothing.
type fileHeader struct {
	Length  int64 `json:"length,omitempty"`
	Records int64 `json:"records,omitempty"`
}

// readFileHeader consumes the header, if the file has one and it is still to come.
func (r *reader) readFileHeader() error {
	const what = "its header"
	if r.File != nil || !r.ts32297 && r.fileHeaderSize == 0 {
		return nil
	}
	if r.in.Window() == "" {
		if err := r.in.Fill(); err != nil {
			return err
		}
	}
	var promised fileHeader
	size := int64(r.fileHeaderSize)
	if r.ts32297 {
		if err := r.in.need(leastFileHeader, what); err != nil {
			return err
		}
		number := func(at int) int64 { return bigEndian(r.in.Window()[at : at+4]) }
		promised = fileHeader{number(fileLengthAt), number(recordCountAt)}
		size = number(headerLengthAt)
		if size < leastFileHeader || size > min(promised.Length, maxHeaderSize) {
			return r.in.failf("expected the header of TS 32.297, but it would have %d bytes in a file of %d; check framing", size, promised.Length)
		}
	}
	if err := r.in.need(int(size), what); err != nil {
		return err
	}
	r.in.Advance(int(size))
	r.File = &promised
	return nil
}

// checkFileEnd returns [io.EOF] if the file is as its header promised.
func (r *reader) checkFileEnd() error {
	if r.differsFromHeader() {
		return &format.SourceError{Offset: r.in.Offset(), Message: fmt.Sprintf(
			"the file's header says %d records in %d bytes, but there are %d in %d", r.File.Records, r.File.Length, r.Records, r.in.Offset())}
	}
	return io.EOF
}

// differsFromHeader reports whether the file would break its header's promise by ending here.
func (r *reader) differsFromHeader() bool {
	return r.ts32297 && r.File != nil && *r.File != fileHeader{r.in.Offset(), r.Records}
}
