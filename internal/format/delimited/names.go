package delimited

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/udr"
)

// recallNames finds out what named the columns before the stream's start.
func (s *source) recallNames() error {
	if s.columns != nil {
		s.byName = s.named.arrangeByName(s.columns)
		return nil
	}
	names, err := s.Header()
	if names == nil || s.named == nil {
		return err
	}
	return s.useNames(names)
}

func (s *source) useNames(names []string) error {
	layout, err := s.named.match(names)
	if err != nil {
		return s.Fail(fmt.Errorf("in the header: %w; set columns, or else describe the file in a format file of your own", err))
	}
	s.byName = s.named.arrangeByName(layout)
	return nil
}

func (s *source) awaitsNames() bool { return s.byName == nil && s.ColumnNames != namesOptional }

// takeRequiredNames consumes the present row as the names, or as part of a preamble.
func (s *source) takeRequiredNames(fault error) error {
	var layout *Layout
	if fault == nil {
		layout, fault = s.named.match(s.cells)
	}
	switch {
	case fault == nil:
		s.byName = s.named.arrangeByName(layout)
		s.TakeHeader()
	case s.ColumnNames != namesSearch || s.isNames():
		return s.ExplainHeader(s.named.labels, s.cells, fault)
	default:
		s.lines.Retract()
		s.lines.Skip()
	}
	return nil
}

// checkNamesFound keeps a file that is all preamble from passing for one with no records.
func (s *source) checkNamesFound(cause error) error {
	if s.ColumnNames != namesSearch || s.byName != nil || !errors.Is(cause, io.EOF) || s.in.Offset() == 0 {
		return cause
	}
	format.ExpectMore(s.in.Stream)
	if records.AtEnd(s.in) {
		return s.Fail(fmt.Errorf("no line names the columns %s; check separator, and each field's column", strings.Join(s.named.labels.FieldNames(), ", ")))
	}
	return cause
}

// isNames reports whether the present row names half the columns that it would have to.
func (s *source) isNames() bool {
	missing := s.named.enoughNames
	for _, cell := range s.cells {
		if _, found := s.named.finder.Find(cell); found {
			missing--
		}
	}
	return missing <= 0
}

// takeFurtherNames lets the present row name the columns below it, unless the settings do.
func (s *source) takeFurtherNames() error {
	if s.columns != nil {
		if _, err := s.columns.IsHeader(s.cells); err != nil {
			return s.Fail(err)
		}
	} else if err := s.useNames(s.cells); err != nil {
		return err
	}
	s.TakeHeader()
	return records.ErrConsumed
}

// label makes what is needed to find the type's columns by name.
func (t *rowType) label(labels []udr.Field) {
	t.labels, _ = udr.RecordType(t.Name, labels...)
	if t.labels == nil { // the cause has been noted
		return
	}
	required := len(slices.DeleteFunc(labels, func(f udr.Field) bool { return f.Optional }))
	t.finder = format.NewFieldFinder(t.labels)
	t.enoughNames = min(max((required+1)/2, 2), max(len(t.labelled), 1))
}

// match finds the type's columns among some names, by an alias where their own is not there.
func (t *rowType) match(names []string) (*Layout, error) {
	names = slices.Clone(names)
	find := func(wanted string) int {
		return slices.IndexFunc(names, func(name string) bool { return format.SameName(name, wanted) })
	}
	for _, label := range t.names {
		for _, alias := range t.aliases[label] {
			if at := find(alias); at >= 0 && find(label) < 0 {
				names[at] = label
			}
		}
	}
	return Match(t.labels, names)
}
