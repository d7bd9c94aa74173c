package engine

import (
	"slices"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// columns is a block with the rank of each row, if the lane keeps those.
type columns struct {
	column.Block
	ranks []int
	// areAlone means that no other record of the batch has the origin of any of these.
	areAlone bool
}

func (c columns) with(records *column.Vector, rows column.Rows) columns {
	c.Records, c.Rows = records, rows
	return c
}

// takesColumns reports whether the agent is to be given its block at once. What
// asks after each record, such as a correction or a dry run, keeps to records.
func (s *step) takesColumns() bool {
	p := s.pipeline
	return s.columnar != nil && !p.watched && !s.rolls && s.history == nil && p.shares == nil && p.job.StandIns == nil &&
		len(p.resent) == 0 && s.columnar.TakesColumns(s)
}

// consumeColumns gives the agent what waits for it at once, and reports whether it has taken that.
func (s *step) consumeColumns(in *inbox) (taken bool, _ error) {
	block := in.columns
	if len(in.records) > 0 {
		wrapped, fit := s.lane.pool.Wrap(in.records)
		if !fit {
			return false, nil
		}
		block = columns{Block: wrapped, ranks: slices.Clone(in.ranks)}
	}
	out := block.Result(len(s.node.Outputs))
	s.begin(nil)
	s.asked = block
	taken, err := s.columnar.ConsumeColumns(s, block.Block, &out)
	if err != nil || !taken {
		return taken, s.blame(err)
	}
	in.clear()
	if out.Written != nil {
		s.acceptWritten(block, out.Written)
		return true, nil
	}

	for rest := block.Rows; len(rest) > 0; {
		usual := 0
		for usual < len(rest) && out.Outcomes[rest[usual]] != column.Alone {
			usual++
		}
		if usual > 0 {
			s.acceptFates(block.with(block.Records, rest[:usual]), &out)
		}
		if usual == len(rest) {
			break
		}
		if err := s.consumeOne(block.Record(rest[usual]), block.rank(rest[usual])); err != nil {
			return true, err
		}
		rest = rest[usual+1:]
	}
	return true, nil
}

func (c *columns) rank(row int32) int {
	if len(c.ranks) == 0 {
		return 0
	}
	return c.ranks[row]
}

// take counts some rows in, which the agent has not set aside.
func (s *step) take(block columns) {
	s.counts.In += int64(len(block.Rows))
	for i := 0; !block.areAlone && i < len(block.Rows); i++ {
		s.consumed.next(&block.Origins[block.Rows[i]])
	}
}

// acceptFates is conclude for rows of which none is left alone.
func (s *step) acceptFates(block columns, out *column.Result) {
	pool := &s.lane.pool
	s.take(block)
	duplicates := out.Having(column.Duplicate, block.Rows, pool)
	s.counts.Duplicates += int64(len(duplicates))
	for _, row := range duplicates {
		s.remark(block.Origins[row].Offset, agent.Duplicated, "", "")
	}
	s.noteEnds(trail.Duplicate, s.node.Name, block.Origins, duplicates)
	s.filter(block, out.Having(column.Filtered, block.Rows, pool))
	for route, records := range out.Routed {
		if records == nil {
			continue
		}
		rows := out.Having(column.Routed(agent.Route(route)), block.Rows, pool)
		to := s.node.Outputs[route].To
		if len(to) == 0 {
			s.filter(block, rows)
		} else if len(rows) > 0 {
			s.prove(block.with(block.Records, rows))
			s.sendColumns(to, block.with(records, rows))
		}
	}
}

func (s *step) filter(block columns, rows column.Rows) {
	s.prove(block.with(block.Records, rows))
	s.counts.Filtered += int64(len(rows))
	s.noteEnds(trail.Filtered, s.node.Name, block.Origins, rows)
}

// prove adds rows that the agent has accepted to its totals, and to the batch's digest.
func (s *step) prove(block columns) {
	for i, path := range s.totalPaths {
		s.totals[i] = s.totals[i].Add(block.Records.At(path).Sum(block.Rows))
	}
	if s.node.Side == plan.OnBoundary && s.pipeline.digests {
		s.lane.digest += s.lane.fingerprints.Sum(block.Block, s.node.Boundary.Seed)
	}
}

func (s *step) sendColumns(to []*plan.Node, block columns) {
	s.countSent(len(block.Rows), len(to))
	block.areAlone = block.areAlone && len(to) == 1
	for _, n := range to {
		if n.Left == nil && s.lane.inboxes[n.Index].offer(block) {
			continue
		}
		for _, row := range block.Rows {
			s.lane.put(n.Index, s.inputFor(n, block.Record(row)), block.rank(row))
		}
	}
}

// countSent counts records that have each gone to so many agents. The first copy stands for the input.
func (s *step) countSent(records, copies int) {
	s.counts.Out += int64(records * copies)
	s.counts.Created += int64(records * max(copies-1, 0))
}

// acceptWritten is conclude for a block that has become bytes.
func (s *step) acceptWritten(block columns, data []byte) {
	s.take(block)
	s.written += int64(len(data))
	to := s.node.Outputs[agent.Main].To
	if len(to) == 0 {
		s.filter(block, block.Rows)
		return
	}
	s.prove(block)
	s.countSent(len(block.Rows), len(to))
	for _, n := range to {
		in := &s.lane.inboxes[n.Index]
		in.bytes = append(in.bytes, data...)
		in.inBytes += len(block.Rows)
		for _, sink := range n.Sinks {
			s.noteEnds(s.delivery, sink, block.Origins, block.Rows)
		}
	}
	s.keepDeliveredColumns(block.Block)
}

// noteEnds is noteEnd for some rows.
func (s *step) noteEnds(kind trail.Kind, agent string, origins []udr.Origin, rows column.Rows) {
	if s.lane.notes == nil {
		return
	}
	for _, row := range rows {
		if origin := &origins[row]; origin.TraceKey != 0 {
			s.lane.notes.Add(kind, agent, origin, 0, "")
		}
	}
}

// ClaimRows implements [column.Batch].
func (s *step) ClaimRows(b column.Block, claims []agent.KeyClaim) error {
	if err := s.pipeline.job.Host.ClaimKeys(s.node.Name, s.node.Keys.Window, claims); err != nil {
		return err
	}
	for i, row := range b.Rows {
		nth := 0
		if !s.asked.areAlone {
			nth = s.claimed.next(&b.Origins[row])
		}
		s.noteVerdict(&claims[i], &b.Origins[row], nth)
	}
	return nil
}
