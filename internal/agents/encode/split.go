package encode

import (
	"fmt"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// The codes of records that no file of their batch can take.
const (
	codeBadName      = "BAD_FILE_NAME"
	codeTooManyFiles = "TOO_MANY_FILES"
)

// split is the files of a batch that has one for each value of some fields.
type split struct {
	names  []string
	fields []int
	// areSorted means that the next agent takes pieces.
	areSorted bool

	files    []*file
	byValues map[string]*file
	values   []byte
	piece    []byte
}

// SplitBy implements [plan.SplitEncoder].
func (e *encoder) SplitBy(fields []string, areSorted bool) {
	e.split.names = fields
	e.split.areSorted = areSorted
}

// findFields leaves it to the forwarder to report one that is missing.
func (s *split) findFields(input *udr.Type) {
	for _, name := range s.names {
		if i, found := input.Index(name); found {
			s.fields = append(s.fields, i)
		}
	}
}

func (s *split) reset() {
	s.files = nil
	s.byValues = map[string]*file{}
}

func (e *encoder) consumeSplit(b agent.Batch, r *udr.Record) error {
	s := &e.split
	if err := s.readValues(r); err != nil {
		b.Reject(codeBadName, err.Error())
		return nil
	}
	f := s.byValues[string(s.values)]
	if f == nil && len(s.files) == outfile.MaxFiles {
		b.Reject(codeTooManyFiles, fmt.Sprintf("its batch has %d files already, which is the limit; replay it", outfile.MaxFiles))
		return nil
	}
	if f == nil {
		own, err := e.settings.Format.NewEncoder(e.input, e.settings.WriteOptions)
		if err != nil {
			return err
		}
		f = &file{Encoder: own, values: string(s.values)}
	}
	if taken, err := e.encode(b, f, r); !taken {
		return err
	}
	if s.byValues[f.values] == nil {
		s.byValues[f.values] = f
		s.files = append(s.files, f)
	}
	e.writePiece(b, outfile.Piece{Values: f.values, Data: e.buffer})
	return nil
}

func (e *encoder) writePiece(b agent.Batch, p outfile.Piece) {
	if !e.split.areSorted {
		b.Write(e.out, p.Data)
		return
	}
	e.split.piece = p.Append(e.split.piece[:0])
	b.Write(e.out, e.split.piece)
}

func (s *split) readValues(r *udr.Record) error {
	s.values = s.values[:0]
	for i, field := range s.fields {
		var text string
		switch v := r.At(field); {
		case v.IsAbsent():
		case v.Kind() == udr.KindInt:
			text = v.String()
		default:
			text = v.Text()
		}
		values, err := outfile.AppendValue(s.values, text)
		if err != nil {
			return fmt.Errorf("%s is to name its file, but %s %w", s.names[i], format.Quote(text), err)
		}
		s.values = values
	}
	return nil
}

func (e *encoder) finishSplit(b agent.Batch) error {
	for _, f := range e.split.files {
		trailer, blanks, err := e.end(b, f)
		if err != nil {
			return err
		}
		e.writePiece(b, outfile.Piece{Values: f.values, Data: trailer, Blanks: blanks})
	}
	return nil
}
