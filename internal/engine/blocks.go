package engine

import "fmt"

// A block ends at whichever comes first. It is small enough to stay in a core's cache, unless
// each block costs a trip to a server.
const (
	blockRecords = 128
	// Columns take less room than records.
	blockRows          = 384
	remoteBlockRecords = 4096
	blockBytes         = 1 << 20
)

// Block is how a batch is cut into blocks. Only an agent that reads the metrics of another can tell the size.
type Block struct {
	Records int
	// ByRoute has a join take a block's records route by route, and not in the order of the input.
	ByRoute bool
}

func (p *Pipeline) blockOf(job *Job) Block {
	switch {
	case job.Rerun != nil:
		return job.Rerun.Block
	case p.plan.Hints:
		return Block{Records: 1}
	case job.Distributed:
		return Block{Records: remoteBlockRecords}
	}
	return Block{Records: blockRecords}
}

// execute moves the feed through the graph block by block, until it ends or an agent hints.
func (p *Pipeline) execute(feed feed) error {
	if err := p.job.Host.BeginBlock(); err != nil {
		return err
	}
	records, decodes := feed.(*recordFeed)
	for blocks, more := 0, !p.job.Input.InTail(); more && !p.hinted; blocks++ {
		var err error
		if decodes && blocks >= relayFrom && p.mayRelay(records) {
			more, err = p.runRelay(records, p.cutInto.Records)
		} else {
			more, err = p.block(feed, p.cutInto.Records)
		}
		if err != nil {
			return err
		}
		p.pool.Reset()
	}
	if decodes && !p.hinted && p.job.Input.ConfirmEnd() {
		if err := p.readTail(records); err != nil {
			return err
		}
	}
	if p.relayed {
		p.absorb(p.second)
	}
	if p.hinted && !p.job.Source.Resumable {
		return fmt.Errorf("hintEndBatch is unsupported by the collector %s, which cannot go on from the middle of a source", p.job.Collector)
	}
	p.job.Input.Flush()
	return p.job.Host.EndBlocks()
}

// block moves up to limit records through the graph, and reports whether there may be more.
func (p *Pipeline) block(feed feed, limit int) (more bool, _ error) {
	more, err := p.fill(feed, limit)
	if err != nil {
		return false, err
	}
	for _, s := range p.steps {
		if err := p.drain(s); err != nil {
			return false, err
		}
	}
	return more, p.endBlock(p.lane, more && !p.hinted)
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
	if err := p.apply(l); err != nil || !more {
		return err
	}
	return p.job.Host.BeginBlock()
}

// absorb adds what the second lane has gathered to the first.
func (p *Pipeline) absorb(second *lane) {
	p.entered += second.entered
	p.digest += second.digest
	p.rolled += second.rolled
	p.remarks = append(p.remarks, second.remarks...)
	p.endTrail(second)
}
