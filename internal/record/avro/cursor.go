package avro

import (
	"encoding/binary"
	"errors"
	"fmt"

	library "github.com/hamba/avro/v2"
)

var errShort = errors.New("the data ends within a value")

// Cursor reads values from some bytes. After a fault it returns zeros, and Err says why.
type Cursor struct {
	Rest string
	Err  error
	// steps bounds the work, since a null takes no byte, however many are claimed.
	steps int
	// items is how many may still come. Each is taken to need a byte.
	items int64
}

// NewCursor returns one at the start of data.
func NewCursor(data string) *Cursor {
	return &Cursor{Rest: data, steps: maxTypes + maxDepth*len(data), items: int64(len(data))}
}

// Fail keeps the first fault.
func (c *Cursor) Fail(err error) {
	if c.Err == nil {
		c.Err = err
	}
}

// Take returns the next bytes.
func (c *Cursor) Take(size int64) string {
	if size < 0 || size > int64(len(c.Rest)) {
		c.Fail(errShort)
	}
	if c.Err != nil {
		return ""
	}
	taken := c.Rest[:size]
	c.Rest = c.Rest[size:]
	return taken
}

// Long reads an int or a long.
func (c *Cursor) Long() int64 {
	n, size := binary.Varint([]byte(c.Rest[:min(len(c.Rest), binary.MaxVarintLen64+1)]))
	if size < 0 {
		c.Fail(errors.New("a number has over 64 bits"))
	} else if size == 0 {
		c.Fail(errShort)
	}
	if c.Take(int64(size)) == "" {
		return 0
	}
	return n
}

// Bytes reads bytes or a string.
func (c *Cursor) Bytes() string { return c.Take(c.Long()) }

// Index reads the number of a union's branch, or of an enum's symbol.
func (c *Cursor) Index(count int) (i int, valid bool) {
	n := c.Long()
	if n < 0 || n >= int64(count) {
		c.Fail(fmt.Errorf("the data has choice %d, but the schema has only %d, counted from 0", n, count))
	}
	return int(n), c.Err == nil
}

// Items yields once for each item of an array or a map.
func (c *Cursor) Items(yield func() bool) {
	for count := c.Long(); count != 0; count = c.Long() {
		if count < 0 {
			count = -count
			c.Long() // the block's size
		}
		if count < 0 || count > c.items {
			c.Fail(fmt.Errorf("%w, or claims more items than it has bytes", errShort))
		}
		c.items -= count
		for ; count > 0 && c.Err == nil; count-- {
			if !yield() {
				return
			}
		}
	}
}

// Skip passes over a value.
func (c *Cursor) Skip(s *Schema) {
	c.steps--
	if c.steps < 0 {
		c.Fail(errors.New("the data claims far more values than it has bytes"))
	}
	if c.Err != nil {
		return
	}
	switch s.Type {
	case library.Boolean:
		c.Take(1)
	case library.Int, library.Long, library.Enum:
		c.Long()
	case library.Float:
		c.Take(4)
	case library.Double:
		c.Take(8)
	case library.Bytes, library.String:
		c.Bytes()
	case library.Fixed:
		c.Take(int64(s.Size))
	case library.Record:
		for _, field := range s.Fields {
			c.Skip(field.Schema)
		}
	case library.Union:
		if i, valid := c.Index(len(s.Branches)); valid {
			c.Skip(s.Branches[i])
		}
	case library.Array, library.Map:
		for range c.Items {
			if s.Type == library.Map {
				c.Bytes()
			}
			c.Skip(s.Item)
		}
	}
}

// IsShort reports whether more bytes might have avoided the fault.
func (c *Cursor) IsShort() bool { return errors.Is(c.Err, errShort) }

// AppendBytes adds bytes or a string.
func AppendBytes[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}
