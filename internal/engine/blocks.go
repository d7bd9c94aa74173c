package engine

import "fmt"

// execute moves the feed through the graph block by block, until it ends or an agent hints.
func (p *Pipeline) execute(feed feed) error {
	limit := blockRecords
	switch {
	case p.plan.hints || p.former != nil && p.former.plan.hints:
		limit = 1
	case p.job.Distributed:
		limit = remoteBlockRecords
	}
	err := p.job.Host.BeginBlock()
	records, decodes := feed.(*recordFeed)
	for blocks, more := 0, !p.job.Input.InTail(); err == nil && more && !p.hinted; blocks++ {
		if decodes && blocks >= relayFrom && p.mayRelay(records) {
			more, err = p.runRelay(records, limit)
		} else {
			more, err = p.block(feed, limit)
		}
		p.arena.Reset()
	}
	if err == nil && decodes && !p.hinted && p.job.Input.ConfirmEnd() {
		err = p.readTail(records)
	}
	if err == nil && p.former != nil {
		err = p.former.finish(limit)
	}
	if err != nil {
		return err
	}
	if p.relayed {
		p.entered, p.digest = p.entered+p.second.entered, p.digest+p.second.digest
		p.endTrail(p.second)
	}
	if p.hinted && !p.job.Source.Resumable {
		return fmt.Errorf("hintEndBatch is unsupported by the collector %s, which cannot go on from the middle of a source", p.job.Collector)
	}
	p.job.Input.Flush()
	return p.job.Host.EndBlocks()
}

// block moves up to limit records through the graph, and reports whether there may be more.
func (p *Pipeline) block(feed feed, limit int) (more bool, err error) {
	more, err = p.fill(feed, limit)
	if err == nil && p.former != nil {
		err = p.former.reach(p.job.Input.Offset(), limit)
	}
	for i := 0; err == nil && i < len(p.steps); i++ {
		err = p.drain(p.steps[i])
	}
	if err == nil {
		err = p.endBlock(p.lane, more && !p.hinted)
	}
	return more, err
}

func (l *lane) fill(feed feed, limit int) (more bool, err error) {
	l.lap(nil)
	more, err = feed.fill(limit)
	l.lap(l.active)
	return more, err
}

func (l *lane) drain(s *step) error {
	l.lap(nil)
	err := s.drain()
	l.lap(s)
	return err
}

func (p *Pipeline) endBlock(l *lane, more bool) error {
	p.sendPages(l)
	if !more {
		return nil
	}
	return p.job.Host.BeginBlock()
}
