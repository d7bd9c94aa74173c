package engine

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/udr"
)

// A page of usage ends at about this size. One for another machine must fit a message.
const (
	usagePageSize       = 1 << 20
	remoteUsagePageSize = 384 << 10
)

// delivered is what an output has delivered in a batch: a copy of its records, and the sums of their amounts.
type delivered struct {
	*plan.Delivery
	// copy is nil if none is kept.
	copy *usage.Writer
	rows int
	sums map[sourceDay]*subtotal
	// last and lastSums spare most records a search.
	last     sourceDay
	lastSums *subtotal
}

type subtotal struct {
	records int64
	amounts []udr.Decimal
}

type sourceDay struct {
	source string
	// day counts from 1970, or is noDay.
	day int64
}

const (
	noDay         = math.MinInt64
	secondsPerDay = 24 * 60 * 60
)

func (d *delivered) reset(of *plan.Delivery, keepsCopy bool) {
	writer := d.copy
	*d = delivered{Delivery: of}
	if of == nil || !keepsCopy {
		return
	}
	d.copy = cmp.Or(writer, &usage.Writer{Layout: of.Layout})
	d.copy.Reset()
}

// add takes in a record as a correction of some kind, or of none.
func (d *delivered) add(r *udr.Record, correction string) {
	row := usage.Row{Time: d.TimeOf(r), Source: r.Origin.Source, Line: r.Origin.Line, Offset: r.Origin.Offset, Correction: correction, Records: 1}
	if mayBeMarked(row.Source) {
		unmark(&row)
	}
	if correction == usage.Reversal || correction == usage.Refused {
		row.Records = -row.Records
	}
	if d.copy != nil {
		d.copy.Add(r, &row)
		d.rows++
	}
	if d.Counts || len(d.Sums) > 0 {
		d.addUp(r, &row)
	}
}

func mayBeMarked(source string) bool { return strings.HasSuffix(source, ")") }

// unmark reads from a row's source whether it comes of an adjustment.
func unmark(row *usage.Row) {
	for mark, records := range map[string]int64{batch.AdjustmentMark: 0, batch.ShiftMark: 0, batch.ReversalMark: -1} {
		if source, isMarked := strings.CutSuffix(row.Source, mark); isMarked {
			row.Source, row.Records = source, records
			row.Correction = cmp.Or(row.Correction, usage.Adjustment)
		}
	}
}

func (d *delivered) addUp(r *udr.Record, row *usage.Row) {
	key := sourceDay{row.Source, noDay}
	if !row.Time.IsAbsent() {
		key.day = dayOf(row.Time.Time().Unix())
	}
	subtotal := d.subtotalOf(key)
	if d.Counts {
		subtotal.records += row.Records
	}
	sums := subtotal.amounts
	for i, sum := range d.Sums {
		switch v := d.Get(r, sum.Column); v.Kind() {
		case udr.KindInt:
			sums[i] = sums[i].Add(udecimal.MustFromInt64(v.Int(), 0))
		case udr.KindDuration:
			sums[i] = sums[i].Add(udecimal.MustFromInt64(int64(v.Duration()), 9))
		default:
			sums[i] = sums[i].Add(v.Decimal())
		}
	}
}

func dayOf(seconds int64) int64 {
	if seconds < 0 {
		seconds -= secondsPerDay - 1
	}
	return seconds / secondsPerDay
}

func (d *delivered) subtotalOf(key sourceDay) *subtotal {
	if d.lastSums != nil && key == d.last {
		return d.lastSums
	}
	if d.sums == nil {
		d.sums = map[sourceDay]*subtotal{}
	}
	if d.sums[key] == nil {
		key.source = strings.Clone(key.source)
		d.sums[key] = &subtotal{amounts: make([]udr.Decimal, len(d.Sums))}
	}
	d.last, d.lastSums = key, d.sums[key]
	return d.lastSums
}

func (d *delivered) amounts() (all []batch.Amounts) {
	keys := slices.SortedFunc(maps.Keys(d.sums), func(a, b sourceDay) int { return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.day, b.day)) })
	for _, key := range keys {
		amounts := batch.Amounts{Source: key.source, Records: d.sums[key].records, Sums: map[string]udr.Decimal{}}
		if key.day != noDay {
			amounts.Day = time.Unix(key.day*secondsPerDay, 0).UTC().Format(time.DateOnly)
		}
		for i, sum := range d.Sums {
			amounts.Sums[sum.Name] = d.sums[key].amounts[i]
		}
		all = append(all, amounts)
	}
	return all
}

// fullPage returns the page at hand if it has reached a size.
func (d *delivered) fullPage(size int) (_ usage.Page, isFull bool) {
	if d.rows == 0 || d.copy.Size() < size {
		return usage.Page{}, false
	}
	d.rows = 0
	return d.copy.Take(), true
}

var corrections = [...]string{trail.Delivered: "", trail.Reversed: usage.Reversal, trail.Replaced: usage.Replacement}

// keepDelivered takes in the record being consumed, if the agent is an output.
func (s *step) keepDelivered() {
	if s.output.Delivery == nil {
		return
	}
	correction := corrections[s.delivery]
	if markOf(s.call.record, codeReversal) != "" {
		correction = usage.Reversal
	}
	s.output.add(s.call.record, correction)
	// A record may be large, so a page for a message is measured after each.
	if s.pipeline.job.Distributed {
		s.stageUsage(remoteUsagePageSize)
	} else if s.output.rows%64 == 0 {
		s.stageUsage(usagePageSize)
	}
}

func (s *step) stageUsage(size int) {
	page, isFull := s.output.fullPage(size)
	if !isFull {
		return
	}
	p := s.pipeline
	s.lane.later(func(Host) error {
		page.Number = p.usagePages
		p.usagePages++
		p.job.Usage(page)
		return nil
	})
}

// refusedPages is where the numbers of the pages begin that are made after the commit.
const refusedPages = 1 << 30

// takeBack notes that a receiver has refused a record that its batch has counted as delivered.
func (o *outbox) takeBack(r *udr.Record) error {
	if o.output.Delivery == nil {
		return nil
	}
	negated, err := codec.Convert(r, o.input)
	if err != nil { // a later version of the workflow has no type for it, nor for its copy
		return nil //nolint:nilerr // it is in ECS all the same
	}
	for i, field := range o.input.Fields() {
		if column := o.output.Index(field.Name); column >= 0 && o.output.Columns[column].IsAmount {
			negated.Put(i, batch.Negated(negated.At(i)))
		}
	}
	negated.Origin = r.Origin
	if markOf(r, codeReversal) != "" {
		o.output.add(negated, usage.Restored)
	} else {
		o.output.add(negated, usage.Refused)
	}
	return o.sendTakenBack(remoteUsagePageSize)
}

func (o *outbox) sendTakenBack(size int) error {
	page, isFull := o.output.fullPage(size)
	if !isFull {
		return nil
	}
	page.Number = refusedPages + o.takenBackPages
	o.takenBackPages++
	return o.Usage(page)
}
