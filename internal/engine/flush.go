package engine

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

func (p *Pipeline) newFlushFeed() (feed, error) {
	n := p.plan.ReaderOf(p.job.Collector)
	if n == nil {
		return nil, fmt.Errorf("the workflow no longer takes the records of %s", p.job.Collector)
	}
	s, plain := p.steps[n.Index], byteFeed{p.job.Input}
	if s.node.Aggregates != "" {
		return &foldFeed{byteFeed: plain, step: s}, nil
	}
	s.rolls = false
	if s.node.Roll == nil {
		return inboxFeed{plain, s}, nil
	}
	p.stateChange.Chunks = slices.Clone(p.job.Chunks)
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
			s.countResumed()
			err = s.takeBack(item.Entry(), item.Data)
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

// foldFeed hands an aggregator its keys.
type foldFeed struct {
	byteFeed
	step   *step
	groups map[string]*agent.Group
	left   []string
	stored map[string]bool
}

func (f *foldFeed) read() error {
	f.groups, f.stored = map[string]*agent.Group{}, map[string]bool{}
	for {
		item, err := keyed.Next(f.in)
		if errors.Is(err, io.EOF) {
			f.left = slices.Sorted(maps.Keys(f.groups))
			return nil
		} else if err != nil {
			return err
		}
		g := f.groups[item.Key]
		if g == nil {
			g = &agent.Group{Key: item.Key, Until: f.step.pipeline.job.Until}
			f.groups[item.Key] = g
		}
		g.Parts = append(g.Parts, item.Data)
		g.Records += item.Records
		f.stored[item.Key] = f.stored[item.Key] || item.Kind == keyed.State
	}
}

func (f *foldFeed) fill(limit int) (more bool, _ error) {
	if f.groups == nil {
		if err := f.read(); err != nil {
			return false, err
		}
	}
	s, change := f.step, &f.step.pipeline.stateChange
	keys := f.left[:min(limit, len(f.left))]
	f.left = f.left[len(keys):]
	for _, key := range keys {
		kept := len(change.Keep)
		if err := s.invoke(func() error { return s.value.(agent.Aggregator).Fold(s, *f.groups[key]) }); err != nil {
			return false, err
		}
		if f.stored[key] && len(change.Keep) == kept {
			change.Drop = append(change.Drop, key)
		}
	}
	return len(f.left) > 0, nil
}
