package lines

import (
	"errors"
	"io"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

// maxOverlong is the most bytes of overlong lines that a batch sends to ECS, since a small
// compressed file can hold any amount of them. With more, the file itself goes there.
const maxOverlong = 20 << 20

func (r *Reader) refuseLongLine() error {
	return r.badRecord(format.CodeTooLong, errTooLong, &longLine{reader: r})
}

// longLine consumes a line as it is read, so that no length of it fills memory.
type longLine struct {
	reader *Reader
	ended  bool
}

func (l *longLine) Read(p []byte) (int, error) {
	in := l.reader.in
	if l.ended {
		return 0, io.EOF
	}
	if l.reader.overlong > maxOverlong {
		l.reader.State.TornLine = in.Line()
		return 0, io.EOF
	}
	if in.Window() == "" {
		if err := in.Fill(); err != nil {
			if errors.Is(err, agent.ErrUnfinished) {
				l.reader.State.TornLine = in.Line()
			}
			return 0, endOfInput(err)
		}
	}
	piece := in.Window()
	piece = piece[:min(len(piece), len(p))]
	if i := strings.IndexByte(piece, '\n'); i >= 0 {
		piece, l.ended = piece[:i+1], true
	}
	in.Advance(len(piece))
	l.reader.overlong += len(piece)
	return copy(p, piece), nil
}
