package fixed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// source implements [records.Source].
type source struct {
	records.Cursor
	*syntax
	nextRow func() (string, error)
	values  *records.Values

	// The present row, in the file's encoding.
	row string
	typ *rowType
}

func (s *syntax) newOpener(options format.ReadOptions) (records.Opener, error) {
	err := errors.Join(options.RefuseColumns(s.name), lines.CheckOptions(options))
	if s.length > 0 && options.SkipLines > 0 {
		err = errors.Join(err, agent.Mistakef("skip_lines", "%s has no lines; remove skip_lines", s.name))
	}
	return func(in records.Input) (records.Source, error) {
		if s.length > 0 {
			cursor := &records.ByteCursor{In: in.Stream, Size: s.length}
			return &source{Cursor: cursor, syntax: s, values: in.Values, nextRow: func() (string, error) { return s.nextBlock(cursor) }}, nil
		}
		cursor, err := s.framing.Open(in, options)
		return &source{Cursor: cursor, syntax: s, values: in.Values, nextRow: cursor.Next}, err
	}, err
}

// nextBlock returns the next row of a file that has no line ends.
func (s *syntax) nextBlock(cursor *records.ByteCursor) (string, error) {
	for {
		if err := cursor.Need(s.length); err != nil {
			return "", err
		}
		row := cursor.In.Window()[:s.length]
		// Each line end would shift all the rows after it.
		if !s.charset.IsEBCDIC() && strings.Contains(row, "\n") {
			return "", cursor.Fail(errors.New("the file has line ends; remove length from the format"))
		}
		isHole := strings.TrimLeft(row, "\x00") == "" // as is left where a file was truncated under its writer
		if !isHole && (s.framing.Ignores == nil || !s.framing.Ignores(row)) {
			return row, nil
		}
		cursor.In.Advance(s.length)
	}
}

func (s *source) Next(candidates []*records.Record) (_ *records.Record, fault, err error) {
	if s.row, err = s.nextRow(); err != nil {
		return nil, nil, err
	}
	for _, candidate := range candidates {
		s.typ = &s.types[candidate.Number]
		if !slices.ContainsFunc(s.typ.columns, s.lacksKey) {
			return candidate, s.checkWidth(), nil
		}
	}
	return nil, records.Unknown(candidates, s.quoteRow()), nil
}

func (s *source) lacksKey(c column) bool {
	if !c.IsKey() {
		return false
	}
	text, err := s.cut(c)
	return err != nil || !s.values.Selects(c.Field, text)
}

// checkWidth refuses a line of another width, in which fields may have shifted or been cut.
func (s *source) checkWidth() error {
	found := len(s.row)
	expected := s.typ.width
	hint := ""
	switch {
	case s.length > 0, found == expected, found < expected && s.ragged:
		return nil
	case found < expected:
		hint = "; if lines lose the spaces at their end, set ragged: true"
	case len([]rune(s.row)) == expected:
		hint = "; widths count bytes, and a character that is not ASCII takes several"
	}
	return fmt.Errorf("expected %d bytes but found %d in %s%s", expected, found, s.quoteRow(), hint)
}

func (s *source) quoteRow() string {
	text, _ := s.charset.Decode(s.row) // or else the row is shown as it is
	return format.Quote(cmp.Or(text, s.row))
}

// cut returns the text of a field, without the spaces that fill it up.
func (s *source) cut(c column) (string, error) {
	if c.align == "zeros" && c.from < len(s.row) && len(s.row) < c.to {
		return "", fmt.Errorf("the line ends within the number, after %s", format.Quote(s.row[c.from:]))
	}
	text, err := s.charset.Decode(s.row[min(c.from, len(s.row)):min(c.to, len(s.row))])
	switch {
	case c.Type != udr.StringType:
		return leadSign(strings.Trim(text, " "), c.sign), err
	case c.align == "right":
		return strings.TrimLeft(text, " "), err
	}
	return strings.TrimRight(text, " "), err
}

func (s *source) Fill(row *udr.Record) (fault error) {
	for _, c := range s.typ.columns {
		if c.IsPadding() {
			continue
		}
		text, err := s.cut(c)
		if err != nil {
			err = fmt.Errorf("%s: %w", c.Name, err)
		} else {
			err = s.values.Put(row, c.Field, text)
		}
		if err != nil && fault == nil {
			fault = fmt.Errorf("%w (columns %d to %d)", err, c.from+1, c.to)
		}
	}
	return fault
}
