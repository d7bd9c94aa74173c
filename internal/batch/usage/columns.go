package usage

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// Vector returns the values of a column in some records.
func (l *Layout) Vector(records *column.Vector, column int) *column.Vector {
	return records.At(l.paths[column])
}

// TimesOf returns the records' own times, or nil if they have no such field.
func (l *Layout) TimesOf(b column.Block) (times *column.Vector) {
	for _, i := range l.times {
		next := l.Vector(b.Records, i)
		if times != nil {
			next = column.Merge(times, next, times.AbsentRows())
		}
		times = next
	}
	return times
}

// AddColumns takes a block of records from one source, none of which is a correction. times is from TimesOf.
func (w *Writer) AddColumns(b column.Block, times *column.Vector) {
	own := w.begin(len(b.Rows))
	w.addTimes(times, b.Rows)
	lines, offsets := own[LineColumn], own[OffsetColumn]
	for _, row := range b.Rows {
		lines.addNumber(b.Origins[row].Line)
		offsets.addNumber(b.Origins[row].Offset)
	}
	own[LineColumn], own[OffsetColumn] = lines, offsets
	own[SourceColumn].addText(b.Origins[b.Rows[0]].Source)
	own[CorrectionColumn].addText("")
	own[RecordsColumn].addNumber(1)
	for _, same := range [...]int{SourceColumn, CorrectionColumn, RecordsColumn} {
		own[same].Writer = append(own[same].Writer, make([]byte, len(b.Rows)-1)...) // a 0 repeats the cell before
	}
	for i := range w.Columns {
		w.cells[PageColumns+i].addVector(&w.Columns[i], w.Vector(b.Records, i), b.Rows)
	}
}

func (w *Writer) addTimes(times *column.Vector, rows column.Rows) {
	if w.impliesTime() {
		w.noteTimes(times, rows)
		return
	}
	c, summary := w.cells[TimeColumn], w.summary
	for _, row := range rows {
		if times == nil || times.IsAbsent(row) {
			c.Writer = append(c.Writer, absent)
			summary.LacksTime = true
			continue
		}
		micros := microsOf(times, row)
		c.Writer = binary.AppendVarint(append(c.Writer, present), micros-c.last)
		c.last = micros
		summary.AddTime(micros)
	}
	w.cells[TimeColumn], w.summary = c, summary
}

func (w *Writer) noteTimes(times *column.Vector, rows column.Rows) {
	earliest, latest := int64(math.MaxInt64), int64(math.MinInt64)
	for _, row := range rows {
		micros := microsOf(times, row)
		earliest = min(earliest, micros)
		latest = max(latest, micros)
	}
	w.summary.AddTime(earliest)
	w.summary.AddTime(latest)
}

func (c *cells) addNumbers(numbers []int64, rows column.Rows) {
	data, last := c.Writer, c.last
	for _, row := range rows {
		data = binary.AppendVarint(data, numbers[row]-last)
		last = numbers[row]
	}
	c.Writer, c.last = data, last
}

func (c *cells) addMicros(times *column.Vector, rows column.Rows) {
	data, last := c.Writer, c.last
	for _, row := range rows {
		micros := microsOf(times, row)
		data = binary.AppendVarint(data, micros-last)
		last = micros
	}
	c.Writer, c.last = data, last
}

func microsOf(times *column.Vector, row int32) int64 {
	return times.Ints[row]*1e6 + int64(times.Fine[row])/1e3
}

func (c *cells) addVector(of *Column, v *column.Vector, rows column.Rows) {
	switch {
	case of.Optional:
	case of.Kind == udr.KindString:
		c.addTexts(v.Texts, rows)
		return
	case of.Kind == udr.KindTime:
		c.addMicros(v, rows)
		return
	case of.Kind == udr.KindDecimal:
		c.addDecimals(v, rows)
		return
	case !of.IsText():
		c.addNumbers(v.Ints, rows)
		return
	}
	for _, row := range rows {
		c.add(of, v.Value(row))
	}
}

func (c *cells) addTexts(texts []string, rows column.Rows) {
	c.Writer = appendTexts(c.Writer, texts, rows, unsafe.String(unsafe.SliceData(c.text), len(c.text)))
	c.text = append(c.text[:0], texts[rows[len(rows)-1]]...)
}

func (c *cells) addDecimals(v *column.Vector, rows column.Rows) {
	data := c.Writer
	for _, row := range rows {
		if v.Fine[row] == column.Wide {
			data.Decimal(v.Decimal(row))
		} else {
			data.Scaled(v.Ints[row], uint8(v.Fine[row]))
		}
	}
	c.Writer = data
}
