package delimited

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/charset"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Dialect is how the rows of a source are written.
type Dialect struct {
	separator    byte
	separatorSet bool
	skipLines    int
	values       scalar.Parser

	// Only a format file sets these.
	unquoted bool
	charset  charset.Charset
	ignores  func(line string) bool
}

// NewDialect returns the dialect of the options, or the mistakes in them.
func NewDialect(options format.ReadOptions) (Dialect, error) {
	separator, separatorErr := ParseSeparator(options.Separator)
	values, valuesErr := scalar.NewParser(options)
	dialect := Dialect{separator: separator, separatorSet: options.Separator != "", skipLines: options.SkipLines, values: values}
	return dialect, errors.Join(separatorErr, lines.CheckOptions(options), valuesErr)
}

// state is the stored form of [Rows].
type state struct {
	lines.State
	// Header is kept as it was written, so that corrected settings apply to it.
	Header []byte `json:"header,omitempty"`
	// Separator is that of a sep= line, or the one that the source has shown, if that is not the dialect's.
	Separator byte `json:"separator,omitempty"`
	// Decided means that the separator has fitted a row.
	Decided bool `json:"settled,omitempty"`
	// Padded means that the first row of a source with no header has a space after each separator.
	Padded bool          `json:"padded,omitempty"`
	Habits scalar.Habits `json:"habits,omitzero"`
	// Begun means that a row has been consumed.
	Begun bool `json:"begun,omitempty"`
}

// Rows shows one row at a time, which stays unconsumed until the caller accepts,
// refuses or skips it.
type Rows struct {
	dialect  Dialect
	lines    *lines.Reader
	splitter splitter
	state    state
	text     string // the present row
	// habits are those in state, unless a format file keeps them.
	habits *scalar.Habits
	// earlier is those before the rows that are being read as columns, by plan.
	earlier scalar.Habits
	plan    *columnPlan
}

// Open starts to read in, as [agent.Decoder.Decode] does. The rows can say where
// to resume even if there is an error.
func (d Dialect) Open(in agent.Stream, resume []byte) (*Rows, error) {
	r := &Rows{dialect: d, splitter: splitter{separator: d.separator, unquoted: d.unquoted, charset: d.charset}}
	r.state.Begun = len(resume) == 0 && in.Offset() > 0
	err := format.RestoreState(resume, &r.state)
	r.dialect.values = d.values.Within(&r.state.Habits)
	r.splitter.separator = cmp.Or(r.state.Separator, d.separator)
	r.keepHabitsIn(&r.state.Habits)
	r.state.Decided = r.state.Decided || r.state.Header != nil
	r.adoptPadding(string(r.state.Header))
	r.lines = lines.NewReader(in, d.skipLines, r.state.State)
	r.lines.Ignores = d.ignores
	return r, err
}

func (r *Rows) keepHabitsIn(habits *scalar.Habits) {
	r.habits, habits.Semicolons = habits, r.splitter.separator == ';'
}

// Separator returns the one by which the rows are cut.
func (r *Rows) Separator() byte { return r.splitter.separator }

// Zone returns that of the times which name none.
func (d Dialect) Zone() *localtime.Zone { return d.values.Zone() }

// Resume implements [agent.RecordReader].
func (r *Rows) Resume() []byte {
	r.state.State = r.lines.State
	return format.SaveState(r.state)
}

// Begun reports whether any row of the source comes before the present one.
func (r *Rows) Begun() bool { return r.state.Begun }

// Next moves to the next line that holds more than separators. Its errors are
// those of [agent.RecordReader.Read].
func (r *Rows) Next() error {
	for {
		text, err := r.lines.Next()
		if err != nil {
			return err
		}
		if !lines.IsBlank(text, r.splitter.separator) && (r.state.Begun || !isEmptyRow(text) && !r.takeSeparatorLine(text)) {
			r.text = text
			return nil
		}
		r.lines.Skip()
	}
}

// takeSeparatorLine obeys the line by which a file tells a spreadsheet its separator.
func (r *Rows) takeSeparatorLine(text string) bool {
	named, found := strings.CutPrefix(strings.ToLower(strings.Trim(text, `"`)), "sep=")
	if !found || named == "" || !canSeparate(rune(named[0])) || !lines.IsBlank(named, named[0]) {
		return false
	}
	r.decide(named[0])
	return true
}

// Cells splits the present line. The slice is valid until the next call.
func (r *Rows) Cells() ([]string, error) { return r.splitter.split(r.text) }

// SpanningCells is Cells for a format whose quoted cells may hold line ends. A
// row takes in further lines only if that gives it width cells, or any number for
// a width of 0, so a stray quote costs one line. fault is what is wrong with the
// row; err ends the reading.
//
// Only a line with an odd number of quotes can open or close a row. Each search
// thus ends where the next could begin, and the time stays linear.
func (r *Rows) SpanningCells(width int) (cells []string, fault, err error) {
	cells, fault = r.Cells()
	if fault == nil || !errors.Is(fault, errOpenQuote) {
		return cells, fault, nil
	}
	text, err := r.lines.Extend(func(line string) bool { return strings.Count(line, `"`)%2 == 1 })
	if errors.Is(err, lines.ErrUnclosed) {
		return nil, fault, nil
	} else if err != nil {
		return nil, nil, err
	}
	if cells, err := r.splitter.split(text); err == nil && (width == 0 || len(cells) == width) {
		r.text = text
		return cells, nil, nil
	}
	r.lines.Retract()
	return nil, fault, nil
}

// Header returns the names in the header that was taken, or nil if none was.
func (r *Rows) Header() ([]string, error) {
	if r.state.Header == nil {
		return nil, nil
	}
	names, err := (&splitter{separator: r.splitter.separator, unquoted: r.dialect.unquoted, charset: r.dialect.charset}).split(string(r.state.Header))
	if err != nil {
		return nil, r.Fail(fmt.Errorf("in the header, %w; check separator", err))
	}
	return names, nil
}

// TakeHeader consumes the present row as the header.
func (r *Rows) TakeHeader() {
	r.state.Header = []byte(r.text)
	r.state.Begun = true
	r.state.Decided = true
	r.adoptPadding(r.text)
	r.lines.Skip()
}

// adoptPadding takes a header such as "a, b, c" to show how the rows are typed too.
func (r *Rows) adoptPadding(header string) {
	separator := string(r.splitter.separator)
	padded := strings.Count(header, separator+" ")
	r.splitter.padded = padded > 0 && padded == strings.Count(header, separator) || r.state.Padded && header == ""
}

// RepeatsHeader reports whether the present row is a copy of the header.
func (r *Rows) RepeatsHeader() bool { return r.text == string(r.state.Header) }

// Fill sets the fields of record from cells.
func (r *Rows) Fill(record *udr.Record, layout *Layout, cells []string) error {
	if len(cells) != layout.Width() {
		return r.widthFault(layout.Width(), len(cells))
	}
	return layout.fill(record, cells, &r.dialect.values)
}

// Accept consumes the present row, and makes it the origin of decoded.
func (r *Rows) Accept(decoded *udr.Record) *udr.Record {
	r.state.Begun, r.state.Decided = true, true
	return r.lines.Accept(decoded)
}

// Refuse consumes the present row, and returns it as a [*agent.BadRecord].
func (r *Rows) Refuse(cause error) error {
	r.state.Begun = true
	return r.lines.Refuse(cause)
}

// Fail returns a [*format.SourceError] at the present row.
func (r *Rows) Fail(cause error) error { return r.lines.Fail(cause) }
