package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// former makes again what a batch delivered. It keeps just ahead of the pipeline that
// corrects the batch, so that neither holds more than a block.
type former struct {
	*Pipeline
	feed  feed
	ended bool
}

// arrival is a record at the edge.
type arrival struct {
	*udr.Record
	fingerprint uint64
	// owned means that its memory is not the arena's.
	owned bool
}

func newFormer(ctx context.Context, present *Pipeline) (*former, error) {
	job, c := present.job, present.job.Correction
	pipeline, err := c.Former.NewDryPipeline()
	if err != nil {
		return nil, err
	}
	job.Host = nil
	job.Trail = nil
	job.CoreIdle = nil
	job.Input = c.Input
	f := &former{Pipeline: pipeline}
	f.begin(ctx, job)
	f.feed, err = f.newFeed()
	return f, f.try(func() error {
		if err != nil {
			return err
		}
		return f.start()
	})
}

// try keeps a failure from being taken for a cancellation of the batch at work.
func (f *former) try(work func() error) error {
	err := f.guard(work)
	if cancellation, cancelled := errors.AsType[*Cancellation](err); cancelled {
		err = errors.New(cancellation.Error())
	}
	if err != nil {
		return fmt.Errorf("the workflow as it was no longer takes the batch: %w", err)
	}
	return nil
}

// reach reads on to an offset of the input.
func (f *former) reach(offset int64, limit int) error {
	return f.try(func() error {
		for !f.ended && f.job.Input.Offset() < offset {
			for _, s := range f.steps {
				for i, left := range s.arrived {
					if !left.owned {
						s.arrived[i].Record, s.arrived[i].owned = left.Clone(), true
					}
				}
			}
			f.arena.Reset()
			more, err := f.block(f.feed, limit)
			f.ended = !more
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// finish reads to the end, and makes sure that the records were those that had been delivered.
func (f *former) finish(limit int) error {
	err := f.reach(math.MaxInt64, limit)
	if err == nil {
		err = f.try(f.finishSteps)
	}
	if err == nil && f.digest != f.job.Correction.Digest {
		return errors.New("the workflow as it was no longer gives the records that it delivered, so they cannot be reversed; " +
			"that comes of a script or a format outside its folder that has changed, of an agent or a weir that has, or of one that remembers other batches")
	}
	return err
}

// take returns the records that reached an agent from before an offset.
func (f *former) take(name string, offset int64) (taken []arrival) {
	n := find(f.plan.nodes, name)
	if n == nil {
		return nil
	}
	s := f.steps[n.index]
	if f.job.Input.Offset() <= offset {
		taken, s.arrived = s.arrived, s.arrived[:0]
		return taken
	}
	s.arrived = slices.DeleteFunc(s.arrived, func(a arrival) bool {
		if a.Origin.Offset < offset {
			taken = append(taken, a)
		}
		return a.Origin.Offset < offset
	})
	return taken
}

func (f *former) close() error { return errors.Join(f.end(false), f.Close()) }

// nowhere is the host of a batch of which nothing is kept. To it every key is new.
type nowhere struct{ ctx context.Context }

func (n nowhere) BeginBlock() error                   { return context.Cause(n.ctx) }
func (nowhere) EndBlocks() error                      { return nil }
func (nowhere) Hold(batch.Chunk, []byte) (int, error) { return 0, nil }
func (nowhere) Kept(_, _ string) ([]byte, error)      { return nil, nil }
func (nowhere) Agree(_, offer string) (string, error) { return offer, nil }
func (nowhere) Tell(batch.Event)                      {}

func (nowhere) ClaimKeys(_ string, _ time.Duration, claims []agent.KeyClaim) error {
	for i := range claims {
		claims[i].Verdict = agent.KeyNew
	}
	return nil
}

func (nowhere) Keep(_ batch.Entry, content io.Reader) error {
	_, err := io.Copy(io.Discard, content)
	return err
}
