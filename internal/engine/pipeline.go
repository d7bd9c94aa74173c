package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Pipeline is one value of each agent of a plan. It runs one batch at a time.
type Pipeline struct {
	plan  *Plan
	kind  kind
	steps []*step // upstream first
	*lane
	second  *lane
	records codec.Decoder
	// open means that the agents are between PrePrepare and PostCleanup.
	open bool

	// The rest belongs to the batch at work.
	ctx     context.Context
	job     Job
	metrics []udr.Value
	hinted  bool
	// relayed means that the second lane has had blocks.
	relayed bool
	// resumed counts the deferred records that came from outside the graph.
	resumed, rolled int64
	remarks         []agent.Remark
	closed          batch.StateChange
	// pages counts those of the trail that have been sent.
	pages int
	// digests means that the lanes add up the records on the edge.
	digests bool
	former  *former
	cut     *stream.Cut
	// resent holds the offsets, in order, of the repeats that are left to a keeper of keys.
	resent []int64
}

type kind uint8

const (
	plain kind = iota
	correcting
	dry
)

// NewPipeline constructs and configures the agents of a plan.
func (p *Plan) NewPipeline() (*Pipeline, error) { return p.newPipeline(plain) }

// NewCorrectingPipeline returns one that runs a [Correction], and publishes what that stages.
func (p *Plan) NewCorrectingPipeline() (*Pipeline, error) { return p.newPipeline(correcting) }

// NewDryPipeline returns one that only shows what a [Correction] would do.
func (p *Plan) NewDryPipeline() (*Pipeline, error) { return p.newPipeline(dry) }

func (p *Plan) newPipeline(k kind) (*Pipeline, error) {
	pipeline := &Pipeline{plan: p, kind: k, lane: newLane(len(p.nodes))}
	for _, n := range p.nodes {
		if k == dry && n.side != beforeEdge {
			pipeline.steps = append(pipeline.steps, newStep(pipeline, n, nil))
			continue
		}
		value := n.Factory.New(n.Settings)
		if delivers(value) && p.standIn != nil {
			value = p.standIn(n.Name)
		}
		s := newStep(pipeline, n, value)
		if err := p.configure(n, value, s); err != nil {
			return nil, fmt.Errorf("%s: %w", n.Name, err)
		}
		pipeline.steps = append(pipeline.steps, s)
	}
	return pipeline, nil
}

// Run takes a batch through the lifecycle, up to the commit. If it returns an error,
// or a cancelled result, the caller must discard what the attempt has staged.
func (p *Pipeline) Run(ctx context.Context, job Job) (Result, error) {
	p.begin(ctx, job)
	feed, err := p.newFeed()
	if err != nil {
		return Result{}, err
	}
	var result Result
	err = p.guard(func() error { return p.work(feed, &result) })
	if cancellation, cancelled := errors.AsType[*Cancellation](err); cancelled {
		result = Result{Cancelled: cancellation}
		err = p.cancel(feed, &result)
	}
	if p.former != nil {
		err, p.former = errors.Join(err, p.former.close()), nil
	}
	err = errors.Join(err, p.end(err == nil && result.Cancelled == nil && p.kind != dry))
	result.Resume = feed.resume()
	job.Input.Tap = nil
	return result, err
}

// end ends a batch's lifecycle.
func (p *Pipeline) end(success bool) error {
	err := always(p, func(c agent.Cleaner, _ *step) error { return c.Cleanup() })
	if !p.plan.realtime || !p.open {
		err = errors.Join(err, p.postCleanup(success && err == nil))
	}
	return err
}

func (p *Pipeline) postCleanup(success bool) error {
	p.open = false
	return always(p, func(c agent.PostCleaner, _ *step) error { return c.PostCleanup(success) })
}

// Close ends the agents, once their run has.
func (p *Pipeline) Close() (err error) {
	if p.open {
		err = p.postCleanup(true)
	}
	return errors.Join(err, always(p, func(c io.Closer, _ *step) error { return c.Close() }))
}

// Cancel passes over a batch that is not safe to run, and calls no agent.
func (p *Pipeline) Cancel(ctx context.Context, job Job, reason string) (Result, error) {
	p.begin(ctx, job)
	var feed feed = byteFeed{job.Input}
	if job.Collector == "" {
		feed = entryFeed{p}
	}
	err := feed.skip()
	return Result{
		Balance:   batch.Sheet{Total: batch.Balance{Resumed: p.resumed}},
		Resume:    job.Resume,
		Cancelled: &Cancellation{cmp.Or(job.Collector, batch.KindReplay.Collector()), reason},
	}, err
}

func (p *Pipeline) begin(ctx context.Context, job Job) {
	p.ctx = ctx
	p.job = job
	p.hinted = false
	p.relayed = false
	p.resumed = 0
	p.rolled = 0
	p.remarks = nil
	p.closed = batch.StateChange{}
	p.pages = 0
	p.cut, p.resent = nil, nil
	if job.Host == nil {
		p.job.Host = nowhere{ctx}
	}
	p.reset(job.Trail != nil && p.plan.trace != NoTrail)
	p.digests = p.notes != nil && !p.plan.realtime && job.Closing == nil && job.Correction == nil
	p.metrics = p.metrics[:0]
	for _, m := range p.plan.metrics {
		p.metrics = append(p.metrics, m.typ.Zero())
	}
	p.metrics[0] = udr.StringValue(job.Source.Name)
	for _, s := range p.steps {
		s.reset()
	}
}

// start takes the agents up to their first record.
func (p *Pipeline) start() error {
	if !p.open {
		if err := each(p, func(a agent.PrePreparer, s *step) error { return a.PrePrepare(s) }); err != nil {
			return err
		}
		p.open = true
	}
	if err := each(p, func(a agent.Preparer, s *step) error { return a.Prepare(s) }); err != nil {
		return err
	}
	return each(p, func(a agent.General, s *step) error { return s.startGeneral(a) })
}

func (p *Pipeline) finishSteps() (err error) {
	for i := 0; err == nil && i < len(p.steps); i++ {
		err = p.steps[i].finish()
	}
	return err
}

func (p *Pipeline) work(feed feed, result *Result) (err error) {
	if c := p.job.Correction; c != nil {
		if err := p.plan.checkFit(c); err != nil {
			return err
		}
		if p.former, err = newFormer(p.ctx, p); err != nil {
			return err
		}
	}
	if refusal := p.job.Input.History.Overlap.Refusal; refusal != "" {
		return &Cancellation{p.job.Collector, refusal}
	}
	if err := p.start(); err != nil {
		return err
	}
	if err := p.execute(feed); err != nil {
		return err
	}
	result.Hinted = p.hinted
	result.NoRecords = is[*recordFeed](feed) && p.entered == 0
	result.Cut = p.cut
	if err := p.finishSteps(); err != nil {
		return err
	}
	p.endTrail(p.lane)
	if p.notes != nil {
		result.Trail = &batch.Trail{Pages: p.pages, Digest: p.digest}
	}
	if p.former != nil {
		if result.Doubts, err = p.compareWithheld(); err != nil {
			return err
		}
		result.Doubts = append(result.Doubts, p.plan.doubtsOnResults(p.job.Correction)...)
		p.countOnlyCorrections()
	}
	return p.stage(result)
}

func (p *Pipeline) stage(result *Result) error {
	err := each(p, func(a agent.Forwarder, s *step) error {
		p.lap(nil)
		staged, err := a.Stage(s)
		p.lap(s)
		if err == nil {
			err = s.stageCopy()
		}
		for _, thing := range staged {
			result.Staged = append(result.Staged, batch.Staged{Agent: s.node.Name, Staged: thing, Copy: s.copy.parts})
		}
		return err
	})
	result.Balance = p.sheet()
	result.Busy = map[string]time.Duration{}
	result.Remarks = p.remarks
	result.Closed = p.closed
	for _, s := range p.steps {
		result.Busy[s.node.Name] = s.busy
		if is[agent.Sender](s.value) && s.delivered > 0 {
			result.Staged = append(result.Staged, batch.Staged{Agent: s.node.Name, Outbox: s.holding.parts})
		}
	}
	return err
}

// cancel tells the agents, and finds where the cancelled batch ends.
func (p *Pipeline) cancel(feed feed, result *Result) error {
	p.job.Host = overhearing{p.job.Host, &result.Told}
	for _, s := range p.steps {
		if watcher, watches := s.value.(agent.CancelWatcher); watches {
			// The batch is lost already, so nothing that the agent does can matter.
			_ = p.guard(func() error {
				return s.invoke(func() error { watcher.Cancelled(s, result.Cancelled.Reason); return nil })
			})
		}
	}
	p.job.Input.Tap = nil
	atEnd := p.job.Input.InTail()
	err := feed.skip()
	if records, decodes := feed.(*recordFeed); decodes && (atEnd || records.endedInRecord) {
		result.Cut = new(stream.Cut)
	}
	result.Balance.Total.Resumed = p.resumed
	return err
}

// overhearing is a host whose events are kept in a list instead.
type overhearing struct {
	Host
	told *[]batch.Event
}

func (o overhearing) Tell(event batch.Event) { *o.told = append(*o.told, event) }

// each calls a phase on the agents that have it, upstream first, up to the first failure.
func each[Phase any](p *Pipeline, call func(Phase, *step) error) error {
	for _, s := range p.steps {
		if phase, has := s.value.(Phase); has {
			if err := s.invoke(func() error { return call(phase, s) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// always calls a phase on all the agents that have it, whichever of them fail.
func always[Phase any](p *Pipeline, call func(Phase, *step) error) (err error) {
	for _, s := range p.steps {
		s.stopGeneral()
		if phase, has := s.value.(Phase); has {
			p.active = s
			err = errors.Join(err, p.guard(func() error { return s.blame(call(phase, s)) }))
		}
	}
	return err
}
