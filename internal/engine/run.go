package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Run takes a batch through the lifecycle, up to the commit. If it returns an error,
// or a cancelled result, the caller must discard what the attempt has staged.
func (p *Pipeline) Run(ctx context.Context, job Job) (Result, error) {
	p.begin(ctx, job)
	feed, err := p.newFeed()
	if err != nil {
		return Result{}, err
	}
	var result Result
	err = p.guard(func() (err error) {
		result, err = p.work(feed)
		return err
	})
	if cancellation, cancelled := errors.AsType[*Cancellation](err); cancelled {
		result, err = p.cancel(feed, cancellation)
	}
	err = errors.Join(err, p.end(err == nil && result.Cancelled == nil && !p.partial))
	result.Resume = feed.resume()
	job.Input.Tap = nil
	return result, err
}

// Skip passes over a batch that is not safe to run, calls no agent, and returns it as cancelled.
func (p *Pipeline) Skip(ctx context.Context, job Job, reason string) (Result, error) {
	p.begin(ctx, job)
	var feed feed = byteFeed{job.Input}
	by := job.Collector
	if entries, holdsEntries := p.newEntryFeed(); holdsEntries {
		feed, by = entries, job.Kind.Collector()
	}
	err := feed.skip()
	return Result{
		Balance:   batch.Sheet{Total: batch.Balance{Resumed: p.resumed}},
		Resume:    job.Resume,
		Cancelled: &Cancellation{Agent: by, Reason: reason},
	}, err
}

func (p *Pipeline) begin(ctx context.Context, job Job) {
	if job.Host == nil {
		job.Host = Nowhere{Context: ctx}
	}
	p.batchState = batchState{ctx: ctx, job: job, cutInto: p.blockOf(&job), values: p.values[:0]}
	joins := slices.ContainsFunc(p.plan.Nodes, func(n *plan.Node) bool { return n.Joined })
	p.reset(job.Trail != nil && p.plan.KeepsTrail(), joins && !p.cutInto.ByRoute)
	p.reader = p.plan.ReaderOf(job.Collector)
	releases := job.Kind == batch.KindFlush && p.reader != nil && p.reader.Releases
	canBeRerun := releases || job.Kind != batch.KindFlush && job.Kind != batch.KindInbox
	p.digests = p.notes != nil && !p.plan.Realtime() && canBeRerun && job.Rerun == nil
	for _, m := range p.plan.Metrics {
		p.values = append(p.values, m.Type.Zero())
	}
	p.values[0] = udr.StringValue(job.Source.Name)
	for _, s := range p.steps {
		s.reset()
	}
}

func (p *Pipeline) work(feed feed) (Result, error) {
	if refusal := p.job.Input.History.Overlap.Refusal; refusal != "" {
		return Result{}, &Cancellation{Agent: p.job.Collector, Reason: refusal}
	}
	if err := p.start(); err != nil {
		return Result{}, err
	}
	if err := p.execute(feed); err != nil {
		return Result{}, err
	}
	result := Result{Hinted: p.hinted, NoRecords: is[*recordFeed](feed) && p.entered == 0, Cut: p.cut}
	p.finishing = true
	for _, s := range p.steps {
		if err := s.finish(); err != nil {
			return Result{}, err
		}
	}
	// The last pages of the usage and the trail then go to the disk beside the output, not after it.
	err := p.apply(p.lane)
	if err != nil {
		return Result{}, err
	}
	p.endTrail(p.lane)
	if result.Staged, err = p.stage(); err != nil {
		return Result{}, err
	}
	p.endTrail(p.lane)
	if p.notes != nil {
		result.Trail = &batch.Trail{Pages: p.pages, Digest: p.digest, Block: p.cutInto.Records}
	}
	p.released.endChunk()
	result.Released, p.released = p.released.Released, releaseLog{}
	result.Unfinished = p.unfinished
	result.Balance = p.sheet()
	result.Numbers = p.numbers()
	slices.SortStableFunc(p.remarks, func(a, b agent.Remark) int { return cmp.Compare(a.Offset, b.Offset) })
	result.Remarks = p.remarks
	result.StateChange, p.stateChange = p.stateChange, batch.StateChange{}
	result.Busy = map[string]time.Duration{}
	for _, s := range p.steps {
		result.Busy[s.node.Name] = s.busy
	}
	return result, nil
}

func (p *Pipeline) numbers() (all map[string]json.RawMessage) {
	for _, s := range p.steps {
		numberer, notes := s.value.(plan.Numberer)
		if !notes {
			continue
		}
		if all == nil {
			all = map[string]json.RawMessage{}
		}
		all[s.node.Name] = numberer.Numbers()
	}
	maps.DeleteFunc(all, func(_ string, noted json.RawMessage) bool { return noted == nil })
	return all
}

// stage has the forwarders make their output durable, and lists it with the senders' outboxes.
func (p *Pipeline) stage() (all []batch.Staged, _ error) {
	err := each(p, func(a agent.Forwarder, s *step) error {
		p.lap(nil)
		staged, err := a.Stage(s)
		p.lap(s)
		if err != nil {
			return err
		}
		if err := errors.Join(s.stageCopy(), p.apply(p.lane)); err != nil {
			return err
		}
		for _, thing := range staged {
			all = append(all, batch.Staged{Agent: s.node.Name, Staged: thing, Copy: s.copy.chunks})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := p.apply(p.lane); err != nil {
		return nil, err
	}
	for _, s := range p.steps {
		if is[agent.Sender](s.value) && s.delivered > 0 {
			all = append(all, batch.Staged{Agent: s.node.Name, Outbox: s.outbox})
		}
	}
	return all, nil
}

// cancel tells the agents, and finds where the cancelled batch ends.
func (p *Pipeline) cancel(feed feed, cause *Cancellation) (Result, error) {
	if err := p.apply(p.lane); err != nil { // whoever follows the events sees those that led up to it
		return Result{}, err
	}
	result := Result{Cancelled: cause}
	p.job.Host = overhearing{p.job.Host, &result.Told}
	for _, s := range p.steps {
		if watcher, watches := s.value.(agent.CancelWatcher); watches {
			// The batch is lost already, so nothing that the agent does can matter.
			_ = p.guard(func() error {
				s.lane.active = s
				s.begin(nil)
				watcher.Cancelled(s, cause.Reason)
				return nil
			})
		}
	}
	if err := p.apply(p.lane); err != nil {
		return Result{}, err
	}
	p.job.Input.Tap = nil
	atEnd := p.job.Input.InTail()
	err := feed.skip()
	if records, decodes := feed.(*recordFeed); decodes && (atEnd || records.endedInRecord) {
		result.Cut = new(stream.Cut)
	}
	result.Balance.Total.Resumed = p.resumed
	return result, err
}

// overhearing is a host whose events are kept in a list instead.
type overhearing struct {
	Host
	told *[]batch.Event
}

func (o overhearing) Tell(event batch.Event) { *o.told = append(*o.told, event) }
