package table

import (
	"time"

	"github.com/weir/weir/internal/table/band"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// The fields of a piece.
const (
	pieceRow = iota
	pieceStart
	pieceSeconds
)

func newPieceType(name string, row *udr.Type) *udr.Type {
	piece, _ := udr.RecordType(name+"Piece", // whose fields are sound
		udr.Field{Name: "row", Type: row, ReadOnly: true},
		udr.Field{Name: "start", Type: udr.TimeType},
		udr.Field{Name: "seconds", Type: udr.IntType})
	return piece
}

// Piece returns the type of the part of a call that lies in one band.
func (t *Table) Piece() *udr.Type { return t.piece }

// Band returns the row whose band has a time by the clocks of a zone, or nil. keys are as [Table.BandKeys].
func (t *Table) Band(records agent.Allocator, keys []udr.Value, at time.Time, zone *time.Location) *udr.Record {
	row, _ := t.stretchAt(keys, at, zone)
	if row == none {
		return nil
	}
	return t.sealedRow(records, row)
}

// Split returns the pieces of a call, or none unless all of it has bands. Each second is in the band in which it
// begins. It also counts the stretches that it has gone through, and gives up once those are more than limit.
func (t *Table) Split(records agent.Allocator, keys []udr.Value, start time.Time, seconds int64, zone *time.Location, limit int) (pieces []udr.Value, stretches int, found bool) {
	var piece *udr.Record
	latest := int32(none)
	for stretches = 1; stretches <= limit; stretches++ {
		row, length := t.stretchAt(keys, start, zone)
		if row == none {
			break
		}
		length = min(length, seconds)
		if row != latest && length > 0 {
			piece = t.newPiece(records, row, start)
			pieces = append(pieces, udr.RecordValue(piece))
			latest = row
		}
		if length > 0 {
			piece.Put(pieceSeconds, udr.IntValue(piece.At(pieceSeconds).Int()+length))
		}
		seconds -= length
		if seconds == 0 {
			return pieces, stretches, true
		}
		start = start.Add(time.Duration(length) * time.Second)
	}
	return nil, stretches, false
}

func (t *Table) newPiece(records agent.Allocator, row int32, start time.Time) *udr.Record {
	piece := records.New(t.piece)
	piece.Put(pieceRow, udr.RecordValue(t.sealedRow(records, row)))
	piece.Put(pieceStart, udr.TimeValue(start))
	piece.Put(pieceSeconds, udr.IntValue(0))
	return piece
}

// stretchAt returns the row of the band at a time, or none, and how many seconds begin before that may change:
// at the band's end, at midnight, when the clocks change, or when other bands come into force.
func (t *Table) stretchAt(keys []udr.Value, at time.Time, zone *time.Location) (row int32, seconds int64) {
	first := t.setAt(keys[:len(t.keys)], at)
	if first == none {
		return none, 0
	}
	w := t.index.weeks[first]
	local := at.In(zone)
	date, clock := readClock(local)
	day := band.Day(local.Weekday())
	if w.HasHolidays() {
		isHoliday, known := t.holidays.has(keys, date)
		if !known {
			return none, 0
		}
		if isHoliday {
			day = band.Holiday
		}
	}
	rule, until := w.At(day, clock)
	seconds = int64(until - clock)
	// On the last day of a leap year, ZoneBounds may give an end that has passed.
	if _, change := local.ZoneBounds(); change.After(at) {
		seconds = min(seconds, change.Unix()-at.Unix())
	}
	if end := t.index.periods[first].to; end != always.to {
		const perSecond = int64(time.Second / time.Microsecond)
		seconds = min(seconds, (end-at.UnixMicro()+perSecond-1)/perSecond)
	}
	return w.rows[rule], seconds
}

// readClock returns the date of a local time, as the Unix time at which that day begins in UTC, and its time of day.
func readClock(local time.Time) (date int64, clock band.Clock) {
	_, offset := local.Zone()
	reading := local.Unix() + int64(offset)
	const day = int64(band.Midnight)
	sinceMidnight := (reading%day + day) % day
	return reading - sinceMidnight, band.Clock(sinceMidnight)
}
