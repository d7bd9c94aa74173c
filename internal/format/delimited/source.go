package delimited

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
	*Rows
	*syntax
	in records.Input

	// columns is from the settings, and byName from those or from a row of names. Both may be nil.
	columns *Layout
	byName  *arrangement

	// The present row.
	typ   *rowType
	cells []string
	// arranged is how the last row was, and planned what the plan for columns is of.
	arranged, planned *arrangement
}

func (s *syntax) newOpener(options format.ReadOptions) (records.Opener, error) {
	own := s.framing.Options
	own.Separator = s.Separator
	merged := options.Over(own)
	dialect, dialectErr := NewDialect(format.ReadOptions{Separator: merged.Separator, SkipLines: merged.SkipLines})
	dialect.unquoted = s.Quotes == "never"
	dialect.charset = s.charset
	dialect.ignores = s.framing.Ignores
	var columns *Layout
	var columnsErr error
	if len(options.Columns) > 0 && s.named == nil {
		columnsErr = agent.Mistakef("columns", "the columns of this format go by position; remove columns")
	} else if len(options.Columns) > 0 {
		columns, columnsErr = MatchSetting(s.named.labels, options.Columns)
	}
	return func(in records.Input) (records.Source, error) {
		rows, err := dialect.Open(in.Stream, in.Resume)
		rows.keepHabitsIn(in.Habits)
		opened := &source{Rows: rows, syntax: s, in: in, columns: columns}
		if err == nil {
			err = opened.recallNames()
		}
		return opened, err
	}, errors.Join(dialectErr, columnsErr)
}

func (s *source) Next(candidates []*records.Record) (_ *records.Record, fault, err error) {
	for {
		if err := s.Rows.Next(); err != nil {
			return nil, nil, s.checkNamesFound(err)
		}
		if !s.state.Decided {
			if err := s.findStart(candidates); err != nil {
				return nil, nil, err
			}
		}
		if s.cells, fault, err = s.split(); err != nil {
			return nil, nil, err
		}
		s.typ = s.identify(candidates, fault == nil)
		if s.awaitsNames() && (s.typ == s.named || s.typ == nil) {
			if err := s.takeRequiredNames(fault); err != nil {
				return nil, nil, err
			}
			continue
		}
		switch {
		case s.typ != nil && fault == nil:
			return s.typ.Record, nil, nil
		case s.typ != nil:
			return s.typ.Record, fmt.Errorf("%w%s", fault, s.separatorHint(s.typ.fewest())), nil
		case fault == nil:
			fault = records.Unknown(candidates, format.Quote(s.text))
		}
		return nil, fmt.Errorf("%w%s", fault, s.separatorHint(len(s.cells)+1)), nil
	}
}

// findStart takes the separator that the present row shows, or else passes over a title.
func (s *source) findStart(candidates []*records.Record) error {
	s.ChooseSeparator(func(cells []string) bool {
		s.cells = cells
		return s.fits(s.identify(candidates, true))
	})
	if s.state.Decided || s.Begun() || s.named == nil || len(s.types) > 1 || s.ColumnNames == namesSearch {
		return nil
	}
	return s.FindHeader(s.named.match)
}

// fits reports whether the present cells are a row of a type, as far as their number and keys show.
func (s *source) fits(t *rowType) bool {
	switch {
	case t == nil:
		return false
	case len(t.keys) > 0:
		return len(s.cells) > 1 || t.full.width == 1
	case t != s.named:
		return len(s.cells) >= t.fewest()
	case s.isNames():
		return true
	case s.awaitsNames():
		return false
	case s.byName != nil:
		return len(s.cells) == s.byName.width
	case s.Ragged:
		return s.mayBeRagged(t.full.fields, 0, t.full.width)
	}
	isTitle := len(s.cells) > 2 && filled(s.cells[1:]) == 0
	return t.fewest() <= len(s.cells) && len(s.cells) <= t.full.width && !isTitle
}

func (s *source) split() (cells []string, fault, err error) {
	if !s.Multiline {
		cells, fault = s.Cells()
		return cells, fault, nil
	}
	width := 0
	only := s.types[0]
	if len(s.types) == 1 && s.byName != nil {
		width = s.byName.width
	} else if len(s.types) == 1 && only.list == nil && only.shorter == nil && !s.Ragged && !s.awaitsNames() {
		width = only.full.width
	}
	return s.SpanningCells(width)
}

// identify returns the type of the present row, or nil. One that could not be split has
// a type only if there is no choice.
func (s *source) identify(candidates []*records.Record, split bool) *rowType {
	if !split && len(candidates) > 1 {
		return nil
	}
	for _, candidate := range candidates {
		t := s.types[candidate.Number]
		if len(t.keys) == 0 || !slices.ContainsFunc(t.keys, s.lacks) {
			return t
		}
	}
	return nil
}

func (s *source) lacks(key placed) bool {
	return key.cell >= len(s.cells) || !s.in.Values.Selects(key.Field, s.cells[key.cell])
}

func (s *source) Fill(row *udr.Record) error {
	if s.typ != s.named {
		return s.fillByPosition(row)
	}
	// Looking for names in every row would be slow, and a row of names seldom reads as a record.
	if (s.typ.allText || !s.Begun()) && s.isNames() {
		return s.takeFurtherNames()
	}
	var fault error
	if s.byName != nil {
		fault = s.fill(row, s.byName)
	} else if err := s.fillByPosition(row); err != nil {
		fault = s.explainPosition(err)
	}
	if fault != nil && s.isNames() {
		return s.takeFurtherNames()
	}
	return fault
}

func (s *source) fillByPosition(row *udr.Record) error {
	if s.typ.list != nil {
		return s.fillWithList(row)
	}
	chosen, err := s.typ.choose(s.cells)
	// Among rows of several widths, one that ends in a separator would be taken for a wider.
	if err != nil && s.typ.shorter != nil && s.text[len(s.text)-1] == s.splitter.separator {
		if shorter, misfit := s.typ.choose(s.cells[:len(s.cells)-1]); misfit == nil {
			chosen = shorter
			err = nil
			s.cells = s.cells[:len(s.cells)-1]
		}
	}
	if err != nil {
		return err
	}
	return s.fill(row, chosen)
}

func (s *source) explainPosition(fault error) error {
	hint := s.separatorHint(s.typ.fewest())
	switch {
	case hint != "" && strings.HasSuffix(fault.Error(), hint):
		return fault
	case hint != "":
		return fmt.Errorf("%w%s", fault, hint)
	case strings.Join(s.cells, "") == "":
		return errors.New("the row has only empty cells in quotes; remove it, or add it to ignore in a format file")
	case s.typ.full.width > 1 && strings.Join(s.cells[1:], "") == "":
		return fmt.Errorf("expected a record but found only %s; if it is a title, set skip_lines", format.Quote(s.cells[0]))
	case s.typ.shorter != nil || s.typ.full.inOrder != nil:
		return fmt.Errorf("%w (if the columns are in another order, set columns)", fault)
	}
	return fault
}

func (s *source) fill(row *udr.Record, a *arrangement) error {
	if len(s.cells) != a.width && !s.mayBeRagged(a.fields, 0, a.width) {
		return s.widthFault(a.width, len(s.cells))
	}
	s.arranged = a
	fault := s.put(row, a.fields, 0)
	for i := 0; i < len(a.derived) && fault == nil; i++ {
		fault = a.derived[i].put(row)
	}
	return fault
}

// put sets the fields, whose cells lie further right by shift.
func (s *source) put(row *udr.Record, fields []placed, shift int) (fault error) {
	cells, values := s.cells, s.in.Values
	for _, f := range fields {
		switch cell := f.cell + shift; {
		case cell >= len(cells):
		case f.Verbatim:
			row.Put(f.Index, udr.StringValue(cells[cell]))
		default:
			if err := values.Put(row, f.Field, cells[cell]); err != nil && fault == nil {
				fault = err
			}
		}
	}
	return fault
}

func (s *source) mayBeRagged(fields []placed, shift, width int) bool {
	if len(s.cells) > width {
		return s.Ragged && lines.IsBlank(strings.Join(s.cells[width:], ""), ' ')
	}
	return s.Ragged && !slices.ContainsFunc(fields, func(f placed) bool {
		return f.cell+shift >= len(s.cells) && !f.Optional && (!f.IsPadding() || f.IsKey())
	})
}

func (s *source) fillWithList(row *udr.Record) error {
	list, fields := s.typ.list, s.typ.full.fields
	before, after := fields[:list.cell], fields[list.cell+1:]
	fault := s.put(row, before, 0)
	count := max(len(s.cells)-len(before)-len(after), 0)
	if s.typ.count != nil {
		var err error
		if count, err = s.typ.count.Of(row); err != nil {
			return cmp.Or(fault, fmt.Errorf("%s: %w", list.Name, err))
		}
	}
	width := len(before) + count + len(after)
	if len(s.cells) != width && (len(s.cells) < list.cell+count || !s.mayBeRagged(after, count-1, width)) {
		return cmp.Or(fault, fmt.Errorf("expected %d columns, %d of them for %s, but found %d", width, count, list.Name, len(s.cells)))
	}
	items := make([]udr.Value, count)
	for i := range items {
		var err error
		if items[i], err = s.in.Values.Parse(list.Field, s.cells[list.cell+i]); err != nil && fault == nil {
			fault = fmt.Errorf("%s.%d: %w", list.Name, i, err)
		}
	}
	row.Put(list.Index, udr.ListValue(items))
	return cmp.Or(fault, s.put(row, after, count-1))
}
