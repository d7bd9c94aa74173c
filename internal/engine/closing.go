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

// Holder is a log in the ledger from which a plan's closing batches take.
type Holder struct {
	// Name is an agent's, or [ledger.Inbox].
	Name       string
	Aggregates bool
	Roll       *Roll
}

// Holders returns them upstream first.
func (p *Plan) Holders() (all []Holder) {
	for _, n := range p.nodes {
		if name := n.logName(); name != "" {
			all = append(all, Holder{name, n.aggregates != "", n.Roll})
		}
	}
	return all
}

// Targets returns the workflows to whose inboxes the plan sends.
func (p *Plan) Targets() (workflows []string) {
	for _, n := range p.nodes {
		if outlet, sends := n.first.(Outlet); sends {
			workflows = append(workflows, outlet.Target())
		}
	}
	return workflows
}

func (n *node) logName() string {
	switch {
	case is[Inlet](n.first):
		return batch.Inbox
	case n.aggregates != "" || n.Roll != nil:
		return n.Name
	}
	return ""
}

func (p *Pipeline) newClosingFeed() (feed, error) {
	i := slices.IndexFunc(p.plan.nodes, func(n *node) bool { return n.logName() == p.job.Collector })
	if i < 0 {
		return nil, fmt.Errorf("the workflow no longer takes the records of %s", p.job.Collector)
	}
	s, plain := p.steps[i], byteFeed{p.job.Input}
	if s.node.aggregates != "" {
		return &foldFeed{byteFeed: plain, step: s}, nil
	}
	s.rolls = false
	if s.node.Roll == nil {
		return inboxFeed{plain, s}, nil
	}
	p.closed.Chunks = slices.Clone(p.job.Closing.Chunks)
	return &rollFeed{byteFeed: plain, step: s, chunks: p.closed.Chunks}, nil
}

func entryOf(item keyed.Item) batch.Entry {
	return batch.Entry{Source: item.Key, Line: item.Line, Offset: item.Offset, TraceKey: uint64(item.TraceKey)}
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
			err = f.step.takeBack(entryOf(item), item.Data)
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
			f.chunks[0].Taken, limit = f.read, limit-1
			s.pipeline.resumed++
			s.countResumed()
			err = s.takeBack(entryOf(item), item.Data)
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
			g = &agent.Group{Key: item.Key, Until: f.step.pipeline.job.Closing.Until}
			f.groups[item.Key] = g
		}
		g.Parts = append(g.Parts, item.Data)
		g.Records = g.Records + item.Records
		f.stored[item.Key] = f.stored[item.Key] || item.Kind == keyed.State
	}
}

func (f *foldFeed) fill(limit int) (more bool, err error) {
	if f.groups == nil {
		err = f.read()
	}
	s, closed := f.step, &f.step.pipeline.closed
	for ; err == nil && limit > 0 && len(f.left) > 0; limit, f.left = limit-1, f.left[1:] {
		key, kept := f.left[0], len(closed.Keep)
		err = s.invoke(func() error { return s.value.(agent.Aggregator).Fold(s, *f.groups[key]) })
		if f.stored[key] && len(closed.Keep) == kept {
			closed.Drop = append(closed.Drop, key)
		}
	}
	return len(f.left) > 0, err
}
