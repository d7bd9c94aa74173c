package engine

import (
	"fmt"
	"time"
)

// lap puts the time since the last lap down to an agent, or to none.
func (p *Pipeline) lap(s *step) {
	now := time.Now()
	if s != nil {
		s.busy += now.Sub(p.lapped)
	}
	p.lapped = now
}

// execute moves the feed through the graph block by block, until it ends or an agent hints.
func (p *Pipeline) execute(feed feed) error {
	limit := blockRecords
	switch {
	case p.plan.hints || p.former != nil && p.former.plan.hints:
		limit = 1
	case p.job.Distributed:
		limit = remoteBlockRecords
	}
	for more := true; more && !p.hinted; {
		var err error
		if more, err = p.block(feed, limit); err != nil {
			return err
		}
		p.arena.reset()
	}
	if p.former != nil {
		if err := p.former.finish(limit); err != nil {
			return err
		}
	}
	if p.hinted && !p.job.Source.Resumable {
		return fmt.Errorf("hintEndBatch is unsupported by the collector %s, which cannot go on from the middle of a source", p.job.Collector)
	}
	p.job.Input.Flush()
	return p.job.Host.EndBlocks()
}

// block moves up to limit records through the graph, and reports whether there may be more.
func (p *Pipeline) block(feed feed, limit int) (more bool, err error) {
	if err = p.job.Host.BeginBlock(); err == nil {
		p.lap(nil)
		more, err = feed.fill(limit)
		p.lap(p.active)
	}
	if records, decodes := feed.(*recordFeed); decodes && more && err == nil && records.mayReadAhead() {
		defer records.readAhead(limit)()
	}
	if err == nil && p.former != nil {
		err = p.former.reach(p.job.Input.Offset(), limit)
	}
	for i := 0; err == nil && i < len(p.steps); i++ {
		err = p.steps[i].drain()
		p.lap(p.steps[i])
	}
	p.sendPages()
	return more, err
}
