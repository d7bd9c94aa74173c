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

// ByteSource is most of a [Source], for rows that are not lines.
type ByteSource struct {
	In agent.Stream
	// Size is that of the present row, which starts the window.
	Size int
	// HasLines means that line numbers help to find a row.
	HasLines bool
}

// Need makes the window at least size bytes long. The error is [io.EOF] if there is
// nothing to read yet, and a [*format.SourceError] if the source ends within those bytes.
func (s *ByteSource) Need(size int) error {
	for len(s.In.Window()) < size {
		switch err := s.In.Fill(); {
		case errors.Is(err, agent.ErrUnfinished):
			return io.EOF
		case errors.Is(err, io.EOF) && s.In.Window() != "":
			return s.Fail(fmt.Errorf("the file ends %d bytes into a record; it may have been cut short", len(s.In.Window())))
		case err != nil:
			return err
		}
	}
	return nil
}

func (s *ByteSource) line() int64 {
	if s.HasLines {
		return s.In.Line()
	}
	return 0
}

// Accept implements [Source].
func (s *ByteSource) Accept(decoded *udr.Record) *udr.Record {
	decoded.Origin.Line, decoded.Origin.Offset = s.line(), s.In.Offset()
	s.In.Advance(s.Size)
	return decoded
}

// Refuse implements [Source].
func (s *ByteSource) Refuse(cause error) error {
	bad := &agent.BadRecord{
		Code: format.CodeBadRecord, Message: cause.Error(),
		Line: s.line(), Offset: s.In.Offset(), Bytes: strings.NewReader(s.In.Window()[:s.Size]),
	}
	s.In.Advance(s.Size)
	return bad
}

// Fail implements [Source].
func (s *ByteSource) Fail(cause error) error {
	return &format.SourceError{Line: s.line(), Offset: s.In.Offset(), Message: cause.Error()}
}

// Resume implements [Source] for one that has no state.
func (*ByteSource) Resume() []byte { return nil }
