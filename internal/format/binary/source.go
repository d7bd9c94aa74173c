package binary

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// source implements [records.Source].
type source struct {
	records.ByteCursor
	parser

	// The present record. If it is not framed, its size is known only once it is filled.
	typ    *group
	framed string // without the bytes of its length
}

func (s *syntax) newOpener(options format.ReadOptions) (records.Opener, error) {
	err := options.RefuseColumns(s.name)
	if options.SkipLines != 0 {
		err = errors.Join(err, agent.Mistakef("skip_lines", "%s has no lines; remove skip_lines", s.name))
	}
	return func(in records.Input) (records.Source, error) {
		return &source{ByteCursor: records.ByteCursor{In: in.Stream}, parser: parser{syntax: s, values: in.Values}}, nil
	}, err
}

func (s *source) Next(candidates []*records.Record) (_ *records.Record, fault, err error) {
	if err := s.skipFiller(); err != nil {
		return nil, nil, err
	}
	if err := s.takeFrame(); err != nil {
		return nil, nil, err
	}
	for _, candidate := range candidates {
		s.typ = s.types[candidate.Number]
		if has, err := s.hasKeys(); err != nil {
			return nil, nil, err
		} else if has {
			return candidate, nil, nil
		}
	}
	if s.isFramed() {
		return nil, records.Unknown(candidates, format.QuoteBytes(s.framed)), nil
	}
	return nil, records.Unknown(candidates, format.QuoteBytes(s.In.Window())), nil
}

func (s *source) skipFiller() error {
	for {
		if err := s.Need(1); err != nil || !s.filler[s.In.Window()[0]] {
			return err
		}
		s.In.Advance(1)
	}
}

func (s *source) takeFrame() error {
	s.Size = s.length
	if s.frame == nil {
		err := s.Need(s.Size)
		if err == nil {
			s.framed = s.In.Window()[:s.Size]
		}
		return err
	}
	head := s.frame.After + s.frame.Width
	if err := s.Need(head); err != nil {
		return err
	}
	length := s.In.Window()[s.frame.After:head]
	s.Size = int(number(length, s.little))
	if s.frame.Counts != "all" {
		s.Size += head
	}
	if s.Size < head || s.Size > maxRecord {
		return s.Fail(fmt.Errorf("the length %s makes a record of %d bytes, and not %d to %d; check frame, byte_order and filler", format.QuoteBytes(length), s.Size, head, maxRecord))
	}
	if err := s.Need(s.Size); err != nil {
		return err
	}
	s.framed = s.In.Window()[:s.frame.After] + s.In.Window()[head:s.Size]
	return nil
}

func (s *source) hasKeys() (bool, error) {
	for _, key := range s.typ.keys {
		data, end := s.framed, (key.bitOffset+key.bitSize()+7)/8
		if !s.isFramed() {
			// A source that ends sooner may end in a record of a shorter type.
			if err := s.Need(min(end, maxRecord)); errors.Is(err, io.EOF) {
				return false, err
			}
			data = s.In.Window()
		}
		if len(data) < end {
			return false, nil
		}
		taken, _ := s.bytes(key.field, &span{data: data[key.bitOffset/8:], bit: key.bitOffset % 8}, nil) // they are there
		if text, err := key.toText(taken, s.charset); err != nil || !s.values.Selects(key.Field, text) {
			return false, nil //nolint:nilerr // the bytes may be sound in another type
		}
	}
	return true, nil
}

func (s *source) Fill(row *udr.Record) error {
	if s.isFramed() {
		from := span{data: s.framed}
		err := s.parse(s.typ, &from, row)
		return cmp.Or(s.fault, err, from.checkEnded())
	}
	for {
		window := s.In.Window()
		from := span{data: window[:min(len(window), maxRecord)], open: true}
		err := s.parse(s.typ, &from, row)
		switch size := min(len(window), maxRecord) - len(from.data); {
		case err == nil && size > 0:
			s.Size = size
			return s.fault
		case err == nil:
			return s.Fail(errors.New("the record has no bytes"))
		case !errors.Is(err, errMore):
			return s.lose(err)
		case len(window) >= maxRecord:
			return s.Fail(fmt.Errorf("%w beyond the limit of %d MiB", err, maxRecord>>20))
		}
		if err := s.Need(len(window) + 1); errors.Is(err, io.EOF) {
			return err
		} else if failure, cutShort := errors.AsType[*format.SourceError](err); cutShort {
			return s.Fail(s.locate(errors.New(failure.Message)))
		} else if err != nil {
			return s.Fail(err)
		}
	}
}

// Refuse fails the source instead, if the end of the record is not known.
func (s *source) Refuse(cause error) error {
	if s.Size == 0 {
		return s.lose(cause)
	}
	return s.ByteCursor.Refuse(cause)
}

func (s *source) lose(cause error) error {
	return s.Fail(fmt.Errorf("%w; with no length or frame, the next record cannot be found", cause))
}
