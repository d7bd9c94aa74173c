package sqlstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/klauspost/compress/s2"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/signature"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/udr"
)

// maxMembers is the most entries in one pack. Pages are found by it, so it must never shrink.
const maxMembers = 1024

const (
	signatureSize = 8 * len(signature.Signature{})
	// maxExpanded bounds the memory that a damaged pack can ask for.
	maxExpanded = 1 << 30
)

var errDamagedPack = errors.New("a pack of entries is damaged")

// member is an entry on its way into a row.
type member struct {
	entry     *batch.Entry
	number    int64
	data      []byte
	signature signature.Signature
}

// pack is what differs between the members of a row, as it is stored. A read leaves out what it does not need.
type pack struct {
	descriptions, signatures, contents []byte
}

func newPack(members []member) pack {
	signatures := make([]byte, 0, len(members)*signatureSize)
	for _, m := range members {
		for _, word := range m.signature {
			signatures = binary.LittleEndian.AppendUint64(signatures, uint64(word))
		}
	}
	return pack{s2.Encode(nil, encodeDescriptions(members)), signatures, s2.Encode(nil, encodeContents(members))}
}

func encodeDescriptions(members []member) []byte {
	w := make(packed.Writer, 0, 64*len(members))
	for _, m := range members {
		for _, n := range [...]int64{m.number, m.entry.Line, m.entry.Offset, int64(m.entry.TraceKey), m.entry.Size} {
			w.Int(n)
		}
		w.Bytes(m.entry.Resume)
		w.Count(len(m.entry.Errors))
		for _, e := range m.entry.Errors {
			w.Bytes(asInJSON(e.Code))
			w.Bytes(asInJSON(e.Message))
		}
	}
	return w
}

// asInJSON replaces each byte that is not UTF-8, so that an entry reads the same in a pack as in a row of its own.
func asInJSON(text string) []byte {
	if !utf8.ValidString(text) {
		text = string([]rune(text))
	}
	return unsafe.Slice(unsafe.StringData(text), len(text))
}

// encodeContents writes once what all start with, which is mostly the description of a type.
func encodeContents(members []member) []byte {
	head := members[0].data
	size := 0
	for _, m := range members {
		head = head[:packed.CommonPrefix(head, m.data)]
		size += len(m.data) + binary.MaxVarintLen32
	}
	w := make(packed.Writer, 0, size-(len(members)-1)*len(head))
	w.Bytes(head)
	for _, m := range members {
		w.Bytes(m.data[len(head):])
	}
	return w
}

func expand(stored []byte) (packed.Reader, error) {
	if size, err := s2.DecodedLen(stored); err != nil || size > maxExpanded {
		return packed.Reader{}, errDamagedPack
	}
	plain, err := s2.Decode(nil, stored)
	if err != nil {
		return packed.Reader{}, errDamagedPack
	}
	return packed.NewReader(plain), nil
}

// description is the fields of an entry that differ within a pack.
type description struct {
	number, line, offset, traceKey, size int64
	resume                               []byte
	errors                               []udr.ErrorCode
}

func (d *description) applyTo(e *batch.Entry) {
	e.Number = d.number
	e.Line = d.line
	e.Offset = d.offset
	e.TraceKey = uint64(d.traceKey)
	e.Size = d.size
	e.Resume = d.resume
	e.Errors = d.errors
}

func decodeDescriptions(stored []byte, count int) ([]description, error) {
	in, err := expand(stored)
	if err != nil {
		return nil, err
	}
	text := func() string {
		data := in.Bytes()
		return unsafe.String(unsafe.SliceData(data), len(data))
	}
	all := make([]description, count)
	codes := make([]udr.ErrorCode, 0, count)
	for i := range all {
		all[i] = description{number: in.Int(), line: in.Int(), offset: in.Int(), traceKey: in.Int(), size: in.Int()}
		if resume := in.Bytes(); len(resume) > 0 {
			all[i].resume = resume
		}
		start := len(codes)
		for range in.Count() {
			codes = append(codes, udr.ErrorCode{Code: text(), Message: text()})
		}
		if len(codes) > start {
			all[i].errors = slices.Clip(codes[start:])
		}
	}
	if in.Err() != nil {
		return nil, errDamagedPack
	}
	return all, nil
}

// contents is those of a pack's members.
type contents struct {
	head  []byte
	rests [][]byte
}

func (c contents) of(i int) []byte {
	return bytes.Join([][]byte{c.head, c.rests[i]}, nil)
}

func decodeContents(stored []byte, count int) (contents, error) {
	in, err := expand(stored)
	if err != nil {
		return contents{}, err
	}
	c := contents{head: in.Bytes(), rests: make([][]byte, count)}
	for i := range c.rests {
		c.rests[i] = in.Bytes()
	}
	if in.Err() != nil {
		return contents{}, errDamagedPack
	}
	return c, nil
}

// signatureOf takes one to be any value if it is missing.
func (p pack) signatureOf(i int) (s signature.Signature) {
	if len(p.signatures) < (i+1)*signatureSize {
		return signature.Any
	}
	for word := range s {
		s[word] = int64(binary.LittleEndian.Uint64(p.signatures[i*signatureSize+8*word:]))
	}
	return s
}
