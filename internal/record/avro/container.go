package avro

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	// Magic starts a container file.
	Magic = "Obj\x01"
	// SyncSize is that of the marker after each block.
	SyncSize = 16
	// MaxHeaderSize leaves room beside the schema for a writer's own notes.
	MaxHeaderSize = 2 * maxSchemaSize
	// MaxBlockSize holds both before and after decompression.
	MaxBlockSize = 64 << 20
)

// Header starts a container file.
type Header struct {
	Schema, Codec, Sync string
}

// Header reads one.
func (c *Cursor) Header() Header {
	if !strings.HasPrefix(Magic, c.Rest[:min(len(c.Rest), len(Magic))]) {
		c.Fail(errors.New(`it does not start with "Obj", so it is not an Avro container file`))
	}
	c.Take(int64(len(Magic)))
	var h Header
	for range c.Items {
		key := c.Bytes()
		switch value := c.Bytes(); key {
		case "avro.schema":
			h.Schema = value
		case "avro.codec":
			h.Codec = value
		}
	}
	h.Codec = cmp.Or(h.Codec, "null")
	h.Sync = c.Take(SyncSize)
	return h
}

// Append adds the header to dst.
func (h Header) Append(dst []byte) []byte {
	dst = binary.AppendVarint(append(dst, Magic...), 2)
	for _, text := range []string{"avro.schema", h.Schema, "avro.codec", h.Codec} {
		dst = AppendBytes(dst, text)
	}
	return append(append(dst, 0), h.Sync...)
}

// AppendBlock adds a block of some records, which are compressed already.
func AppendBlock[T string | []byte](dst []byte, count int, records T, sync string) []byte {
	dst = binary.AppendVarint(dst, int64(count))
	return append(AppendBytes(dst, records), sync...)
}

// Split returns a container file that is not compressed, and has a block for each record. That gives
// each record an offset of its own, which is its identity. Such offsets are stored, so the bytes never change.
func Split(file io.Reader) io.Reader { return SplitWith(file, "") }

// SplitWith is [Split] with another sync marker than the file's own, unless sync is empty.
func SplitWith(file io.Reader, sync string) *Splitter {
	return &Splitter{file: bufio.NewReaderSize(file, MaxHeaderSize), sync: sync}
}

// Splitter reads a file as [Split] returns it.
type Splitter struct {
	file   *bufio.Reader
	sync   string
	header Header
	schema *Schema

	blocks int
	block  *Cursor
	// left is how many records the block still has.
	left int64

	buffer, ready []byte
}

// Sync returns the file's own marker, once its header has been read.
func (s *Splitter) Sync() string { return strings.Clone(s.header.Sync) }

func (s *Splitter) Read(p []byte) (int, error) {
	for len(s.ready) == 0 {
		if err := s.advance(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}

func (s *Splitter) advance() (err error) {
	switch {
	case s.schema == nil:
		return s.readHeader()
	case s.left > 0:
		err = s.cutRecord()
	case s.block.Rest != "":
		err = fmt.Errorf("it has %d bytes after its last record", len(s.block.Rest))
	default:
		if _, err := s.file.Peek(1); err != nil {
			return err
		}
		err = s.readBlock()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("block %d: %w", s.blocks, err)
	}
	return nil
}

func (s *Splitter) readHeader() (err error) {
	start, _ := s.file.Peek(MaxHeaderSize) // most files are shorter, and the caller watches for a failure
	c := NewCursor(string(start))
	s.header = c.Header()
	if c.Err != nil {
		return fmt.Errorf("its header, which may have %d KiB: %w", MaxHeaderSize>>10, c.Err)
	}
	if s.schema, err = Parse(s.header.Schema); err != nil {
		return fmt.Errorf("its header: %w", err)
	}
	s.block = NewCursor("")
	s.sync = cmp.Or(s.sync, s.header.Sync)
	s.ready = Header{s.header.Schema, "null", s.sync}.Append(nil)
	_, err = s.file.Discard(len(start) - len(c.Rest))
	return err
}

func (s *Splitter) readBlock() (err error) {
	s.blocks++
	if s.left, err = binary.ReadVarint(s.file); err != nil {
		return err
	}
	size, err := binary.ReadVarint(s.file)
	if err != nil {
		return err
	}
	if size < 0 || size > MaxBlockSize {
		return fmt.Errorf("it claims %d bytes, and the limit is %d MiB", size, MaxBlockSize>>20)
	}
	var stored strings.Builder // which grows only as bytes come
	if _, err := io.CopyN(&stored, s.file, size+SyncSize); err != nil {
		return err
	}
	packed, synced := strings.CutSuffix(stored.String(), s.header.Sync)
	if !synced {
		return errors.New("it does not end in the file's sync marker")
	}
	records, err := decompress(s.header.Codec, packed)
	if err != nil {
		return err
	}
	if s.left < 0 || s.left > int64(len(records)) {
		return fmt.Errorf("it claims %d records, in %d bytes", s.left, len(records))
	}
	s.block = NewCursor(records)
	return nil
}

func (s *Splitter) cutRecord() error {
	before := s.block.Rest
	s.block.Skip(s.schema)
	if s.block.Err != nil {
		return s.block.Err
	}
	s.left--
	s.buffer = AppendBlock(s.buffer[:0], 1, before[:len(before)-len(s.block.Rest)], s.sync)
	s.ready = s.buffer
	return nil
}
