package engine

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
)

func (p *Pipeline) newFlushFeed() (feed, error) {
	if p.reader == nil {
		return nil, fmt.Errorf("the workflow no longer takes the records of %s", p.job.Collector)
	}
	s, plain := p.steps[p.reader.Index], byteFeed{p.job.Input}
	if p.job.Rerun != nil {
		return &releaseFeed{byteFeed: plain, step: s}, nil
	}
	if s.node.Aggregates != "" {
		return &foldFeed{byteFeed: plain, step: s}, nil
	}
	s.rolls = false
	if s.node.Roll == nil {
		return inboxFeed{plain, s}, nil
	}
	p.stateChange.Chunks = slices.Clone(p.job.Chunks)
	p.shares = shares{}
	return &rollFeed{byteFeed: plain, step: s, chunks: p.stateChange.Chunks}, nil
}

// inboxFeed brings in the records of other workflows.
type inboxFeed struct {
	byteFeed
	step *step
}

func (f inboxFeed) fill(limit int) (bool, error) {
	for range limit {
		item, err := keyed.Next(f.in)
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		f.step.lane.entered++
		if err == nil {
			err = f.step.takeBack(item.Entry(), item.Data)
		}
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// rollFeed hands an agent the records of one file.
type rollFeed struct {
	byteFeed
	step *step
	// chunks starts with the one at hand, of which read records have been read.
	chunks []batch.Chunk
	read   int64
}

func (f *rollFeed) fill(limit int) (bool, error) {
	s := f.step
	if s.node.Roll.Bytes > 0 {
		limit = 1
	}
	for limit > 0 {
		if len(f.chunks) == 0 || s.node.Roll.IsFull(s.counts.Resumed, s.written) {
			return false, nil
		}
		item, err := keyed.Next(f.in)
		f.read++
		if err == nil && f.read > f.chunks[0].Taken {
			f.chunks[0].Taken = f.read
			limit--
			s.pipeline.resumed++
			entry := item.Entry()
			s.pipeline.shares.of(entry.Source).Resumed++
			s.countFor(entry.Source)
			s.countResumed()
			err = s.takeBack(entry, item.Data)
		}
		if err != nil {
			return false, err
		}
		if f.read == f.chunks[0].Records {
			f.chunks, f.read = f.chunks[1:], 0
		}
	}
	return true, nil
}
