package dedupe

import (
	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// TakesColumns implements [column.Consumer].
func (*deduper) TakesColumns(agent.Batch) bool { return true }

// ConsumeColumns implements [column.Consumer]. Claims must be made in order, so it takes a block only if each row has just one.
func (d *deduper) ConsumeColumns(b column.Batch, in column.Block, out *column.Result) (taken bool, _ error) {
	d.keyVectors = d.keyVectors[:0]
	for _, path := range d.key {
		d.keyVectors = append(d.keyVectors, in.Records.At(column.PathOf(in.Records.Type, path)))
	}
	var times *column.Vector
	if d.time != nil {
		times = in.Records.At(column.PathOf(in.Records.Type, *d.time))
	}
	if !d.haveKeys(in.Rows, times) {
		return false, nil
	}

	var sliceTimes *column.Vector
	if len(d.keyTimes) > 0 {
		sliceTimes = in.Records.At(column.PathOf(in.Records.Type, *d.keyTimes[0]))
	}
	d.beginBlock()
	for _, row := range in.Rows {
		encoded := d.encoded[:0]
		for _, values := range d.keyVectors {
			encoded = codec.AppendCell(encoded, values, row)
		}
		d.encoded = encoded
		claim := agent.KeyClaim{Key: xxh3.Hash128(encoded).Bytes()}
		if sliceTimes != nil {
			claim.Slice = sliceOf(sliceTimes.Time(row))
		}
		if times != nil {
			claim.Time = times.Time(row)
		}
		d.claims = append(d.claims, claim)
	}
	if err := b.ClaimRows(in, d.claims); err != nil {
		return true, err
	}
	d.decideRows(in, out)
	return true, nil
}

// haveKeys reports whether no row lacks a part of its key, or has a time in it that clocks have shown twice.
func (d *deduper) haveKeys(rows column.Rows, times *column.Vector) bool {
	for i, values := range d.keyVectors {
		mayBeEmpty := i == 0 && values.Kind == udr.KindString
		for j := 0; (mayBeEmpty || values.Absent != nil) && j < len(rows); j++ {
			if values.IsAbsent(rows[j]) || mayBeEmpty && values.Texts[rows[j]] == "" {
				return false
			}
		}
		if values.Kind == udr.KindTime && d.hasTwins(values, rows) {
			return false
		}
	}
	for j := 0; times != nil && times.Absent != nil && j < len(rows); j++ {
		if times.Absent[rows[j]] {
			return false
		}
	}
	return true
}

// decideRows leaves Consume the claims of the rows that need more than a count.
func (d *deduper) decideRows(in column.Block, out *column.Result) {
	out.Routed[agent.Main] = in.Records
	left := d.claims[:0]
	for i, row := range in.Rows {
		switch claim := &d.claims[i]; {
		case claim.Verdict == agent.KeyNew:
			out.Outcomes[row] = column.Routed(agent.Main)
		case claim.Verdict == agent.KeySeen && d.duplicates == nil:
			out.Outcomes[row] = column.Duplicate
		default:
			out.Outcomes[row] = column.Alone
			left = append(left, *claim)
			d.lacks = append(d.lacks, nil)
		}
	}
	d.claims = left
}
