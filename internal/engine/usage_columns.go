package engine

import (
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// keepDeliveredColumns is keepDelivered for a block.
func (s *step) keepDeliveredColumns(b column.Block) {
	d := &s.output
	if d.Delivery == nil {
		return
	}
	times := d.TimesOf(b)
	// A record may be large, so a page is measured every so often, and one for a message after each.
	most, pageSize := blockRecords, usagePageSize
	if s.pipeline.job.Distributed {
		most, pageSize = 1, remoteUsagePageSize
	}
	for rest := b.Rows; len(rest) > 0; rest = rest[len(b.Rows):] {
		b.Rows = ofOneSource(b.Origins, rest[:min(most, len(rest))])
		d.addColumns(b, times)
		s.stageUsage(pageSize)
	}
}

// ofOneSource returns the first rows, as far as they have the same.
func ofOneSource(origins []udr.Origin, rows column.Rows) column.Rows {
	source := origins[rows[0]].Source
	for i, row := range rows {
		if origins[row].Source != source {
			return rows[:i]
		}
	}
	return rows
}

// addColumns takes in a block from one source.
func (d *delivered) addColumns(b column.Block, times *column.Vector) {
	source := b.Origins[b.Rows[0]].Source
	if mayBeMarked(source) {
		for _, row := range b.Rows {
			d.add(b.Record(row), "")
		}
		return
	}
	if d.copy != nil {
		d.copy.AddColumns(b, times)
		d.rows += len(b.Rows)
	}
	for rest := b.Rows; len(rest) > 0 && (d.Counts || len(d.Sums) > 0); {
		day, rows := ofOneDay(times, rest)
		rest = rest[len(rows):]
		sums := d.subtotalOf(sourceDay{source, day})
		if d.Counts {
			sums.records += int64(len(rows))
		}
		for i, sum := range d.Sums {
			sums.amounts[i] = sums.amounts[i].Add(d.Vector(b.Records, sum.Column).Sum(rows))
		}
	}
}

// ofOneDay returns the first rows, as far as they have the same.
func ofOneDay(times *column.Vector, rows column.Rows) (day int64, _ column.Rows) {
	if times == nil {
		return noDay, rows
	}
	for i, row := range rows {
		own := int64(noDay)
		if !times.IsAbsent(row) {
			own = dayOf(times.Ints[row])
		}
		if i > 0 && own != day {
			return day, rows[:i]
		}
		day = own
	}
	return day, rows
}
