package rerate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/udr"
)

var errStopped = errors.New("the correction has ended")

// previous makes again what a batch delivered. It runs as a coroutine, which keeps just ahead of
// the pipeline that corrects the batch, so that neither holds more than a block.
type previous struct {
	*decisions
	input *stream.Stream
	// arrived holds what has not been compared yet, by the index of the agent.
	arrived [][]arrival
	digest  uint64

	resume func() (struct{}, bool)
	stop   func()
	ended  bool
	err    error
}

// startPrevious takes a job whose rerun lacks only its hooks.
func startPrevious(ctx context.Context, history *decisions, job engine.Job, rerun engine.Rerun) *previous {
	p := &previous{decisions: history, input: job.Input, arrived: make([][]arrival, len(history.plan.Nodes))}
	p.resume, p.stop = iter.Pull(func(pause func(struct{}) bool) {
		rerun.History = history
		rerun.Arrive = func(to engine.Gate, block []*udr.Record, _ bool) error {
			n := to.Node()
			p.arrived[n.Index] = p.arrivals(p.arrived[n.Index], n, block, &p.digest)
			if isLastOnBoundary(p.plan, n) && !pause(struct{}{}) {
				return errStopped
			}
			return nil
		}
		job.Rerun = &rerun
		p.err = runPartial(ctx, p.plan, job)
	})
	return p
}

func isLastOnBoundary(p *plan.Plan, n *plan.Node) bool {
	return !slices.ContainsFunc(p.Nodes[n.Index+1:], func(later *plan.Node) bool { return later.Side == plan.OnBoundary })
}

// runPartial keeps a failure from being taken for a cancellation of the batch at work.
func runPartial(ctx context.Context, p *plan.Plan, job engine.Job) error {
	pipeline, err := engine.NewPartial(p)
	if err != nil {
		return err
	}
	result, err := pipeline.Run(ctx, job)
	err = errors.Join(err, pipeline.Close())
	if cancellation, cancelled := errors.AsType[*engine.Cancellation](err); cancelled || result.Cancelled != nil {
		return errors.New(cmp.Or(result.Cancelled, cancellation).Error())
	}
	return err
}

// reach reads on to an offset of the input.
func (p *previous) reach(offset int64) error {
	for !p.ended && p.input.Offset() < offset {
		for _, waiting := range p.arrived {
			for i, left := range waiting {
				if !left.owned {
					waiting[i].Record, waiting[i].owned = left.Clone(), true
				}
			}
		}
		_, paused := p.resume()
		p.ended = !paused
	}
	if p.err != nil {
		return fmt.Errorf("the workflow as it was no longer takes the batch: %w", p.err)
	}
	return nil
}

// finish reads to the end, and makes sure that the records were those that had been delivered.
func (p *previous) finish(delivered uint64) error {
	if err := p.reach(math.MaxInt64); err != nil {
		return err
	}
	if p.digest != delivered {
		return errors.New("the workflow as it was no longer gives the records that it delivered, so they cannot be reversed; " +
			"that comes of a script or a format outside its folder that has changed, of an agent or a weir that has, or of one that remembers other batches")
	}
	return nil
}

// take returns the records that reached an agent from before an offset.
func (p *previous) take(name string, offset int64) (taken []arrival) {
	n := p.plan.Find(name)
	if n == nil {
		return nil
	}
	waiting := &p.arrived[n.Index]
	if p.input.Offset() <= offset {
		taken, *waiting = *waiting, (*waiting)[:0]
		return taken
	}
	*waiting = slices.DeleteFunc(*waiting, func(a arrival) bool {
		if a.Origin.Offset < offset {
			taken = append(taken, a)
		}
		return a.Origin.Offset < offset
	})
	return taken
}
