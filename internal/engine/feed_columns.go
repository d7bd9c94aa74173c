package engine

import (
	"slices"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/udr"
)

// fewestColumnRows is the size below which a block of columns is not worth the try.
const fewestColumnRows = 16

// mayReadColumns reports whether the next block may be of columns, and so end at any record.
func (f *recordFeed) mayReadColumns(limit int) bool {
	p := f.step.pipeline
	return is[column.Reader](f.reader) && limit >= fewestColumnRows && f.listener == nil && f.in.Offset() >= f.seen &&
		p.job.Rerun == nil && !p.watched && !p.plan.ReadsMetrics() && p.shares == nil
}

// fillColumns brings in a block of columns, or else returns how many records to bring in before the next try.
func (f *recordFeed) fillColumns(limit int) (records int) {
	if f.pause > 0 {
		records = min(f.pause, limit)
		f.pause -= records
		return records
	}
	block := f.reader.(column.Reader).ReadColumns(&f.step.lane.pool, max(limit, blockRows))
	if len(block.Rows) < fewestColumnRows {
		f.misses++
	} else {
		f.misses = 0
	}
	// A source of which few rows are usual is soon read record by record, with a try now and then.
	if f.misses > 2 {
		f.pause = min(1<<min(f.misses, 30), 16*limit)
	}
	if len(block.Rows) == 0 {
		return 1
	}
	f.admitColumns(block)
	return 0
}

// admitColumns is admit for a block.
func (f *recordFeed) admitColumns(read column.Block) {
	s, count := f.step, len(read.Rows)
	f.noteBody(read.Origins[0])
	s.lane.entered += int64(count)
	s.counts.In += int64(count)
	out := &s.node.Outputs[slices.IndexFunc(s.node.Outputs, func(out plan.Output) bool { return out.Carries == read.Records.Type })]
	for row := range count {
		read.Origins[row].Source = f.source
	}
	if out.TraceKey != nil {
		setTraceKeys(read, read.Records.At(column.PathOf(out.Carries, *out.TraceKey)))
	}
	block := columns{Block: read, areAlone: true}
	if s.lane.ranked {
		block.ranks = make([]int, count)
		for row := range block.ranks {
			block.ranks[row] = s.lane.nextRank()
		}
	}
	s.sendColumns(out.To, block)
}

func setTraceKeys(b column.Block, keys *column.Vector) {
	for _, row := range b.Rows {
		switch {
		case keys.IsAbsent(row):
		case keys.Kind == udr.KindString:
			b.Origins[row].TraceKey = trail.Key(keys.Texts[row])
		default:
			b.Origins[row].TraceKey = trail.Key(keys.Value(row).String())
		}
	}
}
