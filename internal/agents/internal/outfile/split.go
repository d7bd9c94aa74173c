package outfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/record/message"
)

// MaxFiles is the most into which a batch is split.
const MaxFiles = 1000

// Piece is some bytes of one file of a batch that is split, on their way from the encoder to the forwarder.
type Piece struct {
	// Values tells the file from the others. [AppendValue] makes it.
	Values string
	Data   []byte
	// Blanks, if it is set, holds those of the whole file as JSON.
	Blanks []byte
}

// valueEnd follows each value.
const valueEnd = "/"

// AppendValue adds the value of a field to those of a [Piece]. It refuses one that could not stand
// in a name as it is: to change it might give two partners one name.
func AppendValue(values []byte, value string) ([]byte, error) {
	switch {
	case value == "":
		return nil, errors.New("is empty")
	case len(values)+len(value) > maxValue:
		return nil, fmt.Errorf("brings the fields of the name to over %d bytes", maxValue)
	case value[0] == '.':
		return nil, errors.New("starts with a dot")
	case strings.ContainsAny(value, `/\`) || strings.ContainsFunc(value, unicode.IsControl) || !utf8.ValidString(value):
		return nil, errors.New("has a slash, a backslash or bytes that are no text")
	}
	return append(append(values, value...), valueEnd...), nil
}

// Append adds the piece to the bytes of a route.
func (p Piece) Append(dst []byte) []byte {
	dst = message.Append(dst, []byte(p.Values))
	dst = message.Append(dst, p.Data)
	return message.Append(dst, p.Blanks)
}

func cutPiece(pieces []byte) (p Piece, rest []byte) {
	values, rest := message.Cut(pieces)
	p.Values = string(values)
	p.Data, rest = message.Cut(rest)
	p.Blanks, rest = message.Cut(rest)
	return p, rest
}

// extentSize is how much of each file stays in memory.
const extentSize = 32 << 10

// spool sorts pieces by their files, so that those can be staged one at a time, with one descriptor or session.
type spool struct {
	files    []*spooled
	byValues map[string]*spooled
	// disk is nil until it is needed.
	disk *os.File
	size int64
}

type spooled struct {
	values  string
	extents []io.Reader
	tail    []byte
	blanks  []byte
}

func (s *spool) add(pieces []byte) error {
	for len(pieces) > 0 {
		var p Piece
		p, pieces = cutPiece(pieces)
		file := s.fileOf(p.Values)
		file.tail = append(file.tail, p.Data...)
		file.blanks = append(file.blanks, p.Blanks...)
		if len(file.tail) < extentSize {
			continue
		}
		if err := s.spill(file); err != nil {
			return fmt.Errorf("set a part of the output aside: %w", err)
		}
	}
	return nil
}

func (s *spool) fileOf(values string) *spooled {
	if s.byValues == nil {
		s.byValues = map[string]*spooled{}
	}
	if s.byValues[values] == nil {
		s.byValues[values] = &spooled{values: values}
		s.files = append(s.files, s.byValues[values])
	}
	return s.byValues[values]
}

func (s *spool) spill(file *spooled) (err error) {
	if s.disk == nil {
		if s.disk, err = os.CreateTemp("", "weir-split-"); err != nil {
			return err
		}
		if err := os.Remove(s.disk.Name()); err != nil { // so that no crash leaves it behind
			return err
		}
	}
	size, err := s.disk.WriteAt(file.tail, s.size)
	file.extents = append(file.extents, io.NewSectionReader(s.disk, s.size, int64(size)))
	file.tail = file.tail[:0]
	s.size += int64(size)
	return err
}

func (f *spooled) content() []io.Reader { return append(f.extents, bytes.NewReader(f.tail)) }

func (s *spool) reset() {
	if s.disk != nil {
		_ = s.disk.Close() // it has no name, and its bytes are of no more use
	}
	*s = spool{}
}
