package usage

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/udr"
)

// Page is some records of one output and one attempt.
type Page struct {
	// Number tells the pages of an attempt apart.
	Number  int    `json:"number"`
	Shape   *Shape `json:"shape"`
	Summary `json:"summary"`
	// Data is the length and the cells of each column: weir's own, and then the shape's.
	Data []byte `json:"-"`
}

// IsWhole reports whether data is a page's columns, each with cells, and nothing else.
func IsWhole(data []byte) bool {
	in := packed.NewReader(data)
	columns := 0
	for in.More() && len(in.Bytes()) > 0 {
		columns++
	}
	return columns >= PageColumns && in.Err() == nil
}

// Summary is what a search knows of some rows before it reads them.
type Summary struct {
	Rows int `json:"rows"`
	// Earliest and Latest are their own times, in microseconds, unless none HasTime.
	Earliest int64 `json:"earliest,omitempty"`
	Latest   int64 `json:"latest,omitempty"`
	HasTime  bool  `json:"has_time,omitempty"`
	// LacksTime means that one has none, and Corrects that one is a correction of any kind.
	LacksTime bool `json:"lacks_time,omitempty"`
	Corrects  bool `json:"corrects,omitempty"`
}

// AddTime takes in the time of a row.
func (s *Summary) AddTime(micros int64) {
	if !s.HasTime {
		s.Earliest, s.Latest = micros, micros
		s.HasTime = true
	}
	s.Earliest = min(s.Earliest, micros)
	s.Latest = max(s.Latest, micros)
}

// The positions of weir's own columns in a page.
const (
	TimeColumn = iota
	SourceColumn
	LineColumn
	OffsetColumn
	CorrectionColumn
	// RecordsColumn is how many records a row adds to a count: 1, 0 for an adjustment, or -1.
	RecordsColumn
	PageColumns
)

// Own describes those columns.
var Own = [PageColumns]Column{
	{Name: OwnPrefix + "time", Kind: udr.KindTime, Optional: true},
	{Name: OwnPrefix + "source", Kind: udr.KindString},
	{Name: OwnPrefix + "line", Kind: udr.KindInt},
	{Name: OwnPrefix + "offset", Kind: udr.KindInt},
	{Name: OwnPrefix + "correction", Kind: udr.KindString},
	{Name: OwnPrefix + "records", Kind: udr.KindInt},
}

// Row is what is known of a delivered record beside its fields.
type Row struct {
	Time       udr.Value
	Source     string
	Line       int64
	Offset     int64
	Correction string
	Records    int64
}

// Writer makes the pages of one output.
//
// An optional cell starts with a byte that says whether it has a value. An int, a duration or a time
// in microseconds is its difference to the cell before. For text, see [appendTexts].
//
// Three of weir's own columns may have no cells. The time is then that of the field [Shape.Time],
// and each row is one record and no correction.
type Writer struct {
	*Layout
	cells   []cells
	summary Summary
}

type cells struct {
	packed.Writer
	last int64
	// text is a copy of the last.
	text []byte
}

// Add takes a record that begins with the layout's fields.
func (w *Writer) Add(r *udr.Record, row *Row) {
	own := w.begin(1)
	w.summary.Corrects = w.summary.Corrects || row.Correction != ""
	if !w.impliesTime() {
		own[TimeColumn].add(&Own[TimeColumn], row.Time)
	}
	if row.Time.IsAbsent() {
		w.summary.LacksTime = true
	} else {
		w.summary.AddTime(NumberOf(row.Time))
	}
	own[SourceColumn].addText(row.Source)
	own[LineColumn].addNumber(row.Line)
	own[OffsetColumn].addNumber(row.Offset)
	own[CorrectionColumn].addText(row.Correction)
	own[RecordsColumn].addNumber(row.Records)
	for i := range w.Columns {
		w.cells[PageColumns+i].add(&w.Columns[i], w.Get(r, i))
	}
}

// begin counts some rows, and returns the cells of weir's own columns.
func (w *Writer) begin(rows int) []cells {
	if w.cells == nil {
		w.cells = make([]cells, PageColumns+len(w.Columns))
	}
	w.summary.Rows += rows
	return w.cells[:PageColumns]
}

// An optional cell starts with one of these, as packed has a bool.
const absent, present = 0, 2

func (c *cells) add(of *Column, v udr.Value) {
	if of.Optional && v.IsAbsent() {
		c.Writer = append(c.Writer, absent)
		return
	} else if of.Optional {
		c.Writer = append(c.Writer, present)
	}
	switch of.Kind {
	case udr.KindString:
		c.addText(v.Text())
	case udr.KindInt:
		c.addNumber(v.Int())
	case udr.KindDecimal:
		c.Decimal(v.Decimal())
	case udr.KindTime, udr.KindDuration, udr.KindFloat, udr.KindBool:
		c.addNumber(NumberOf(v))
	default:
		c.addText(v.String())
	}
}

// NumberOf returns the cell of a value that is neither text nor a decimal.
func NumberOf(v udr.Value) int64 {
	switch v.Kind() {
	case udr.KindTime:
		return v.Time().UnixMicro()
	case udr.KindDuration:
		return int64(v.Duration())
	case udr.KindFloat:
		return int64(math.Float64bits(v.Float()))
	case udr.KindBool:
		if v.Bool() {
			return 1
		}
	}
	return v.Int()
}

func (c *cells) addNumber(n int64) {
	c.Int(n - c.last)
	c.last = n
}

func (c *cells) addText(text string) { c.addTexts([]string{text}, column.Rows{0}) }

// Size returns about how many bytes the page at hand has.
func (w *Writer) Size() (size int) {
	for i := range w.cells {
		size += len(w.cells[i].Writer)
	}
	return size
}

// Take ends the page at hand, which has no rows if none were added.
func (w *Writer) Take() Page {
	page := Page{Shape: &w.Shape, Summary: w.summary}
	if !w.summary.Corrects && w.cells != nil {
		w.cells[CorrectionColumn].Writer = w.cells[CorrectionColumn].Writer[:0]
		w.cells[RecordsColumn].Writer = w.cells[RecordsColumn].Writer[:0]
	}
	var pieces [][]byte
	for _, c := range w.cells {
		pieces = append(pieces, binary.AppendVarint(nil, int64(len(c.Writer))), c.Writer)
	}
	page.Data = bytes.Join(pieces, nil) // which does not clear its memory first
	w.Reset()
	return page
}

// Reset drops the page at hand.
func (w *Writer) Reset() {
	w.summary = Summary{}
	for i := range w.cells {
		w.cells[i] = cells{Writer: w.cells[i].Writer[:0], text: w.cells[i].text[:0]}
	}
}
