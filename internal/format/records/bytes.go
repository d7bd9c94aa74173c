package records

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// ByteCursor is the [Cursor] of rows that are not lines.
type ByteCursor struct {
	In agent.Stream
	// Size is that of the present row, which starts the window.
	Size int
	// HasLines means that line numbers help to find a row.
	HasLines bool
}

// Need makes the window at least size bytes long. The error is [io.EOF] if there is
// nothing to read yet, and a [*format.SourceError] if the source ends within those bytes.
func (c *ByteCursor) Need(size int) error {
	for len(c.In.Window()) < size {
		switch err := c.In.Fill(); {
		case errors.Is(err, agent.ErrUnfinished):
			return io.EOF
		case errors.Is(err, io.EOF) && c.In.Window() != "":
			return c.Fail(fmt.Errorf("the file ends %d bytes into a record; it may have been cut short", len(c.In.Window())))
		case err != nil:
			return err
		}
	}
	return nil
}

func (c *ByteCursor) line() int64 {
	if c.HasLines {
		return c.In.Line()
	}
	return 0
}

// Accept implements [Cursor].
func (c *ByteCursor) Accept(decoded *udr.Record) *udr.Record {
	decoded.Origin.Line, decoded.Origin.Offset = c.line(), c.In.Offset()
	c.In.Advance(c.Size)
	return decoded
}

// Refuse implements [Cursor].
func (c *ByteCursor) Refuse(cause error) error {
	if errors.Is(cause, format.ErrInconsistent) {
		return c.Fail(cause)
	}
	bad := &agent.BadRecord{
		Code: format.CodeBadRecord, Message: cause.Error(),
		Line: c.line(), Offset: c.In.Offset(), Bytes: strings.NewReader(c.In.Window()[:c.Size]),
	}
	c.In.Advance(c.Size)
	return bad
}

// Fail implements [Cursor].
func (c *ByteCursor) Fail(cause error) error {
	return &format.SourceError{Line: c.line(), Offset: c.In.Offset(), Message: cause.Error()}
}

// Resume implements [Cursor] for one that has no state.
func (*ByteCursor) Resume() []byte { return nil }
