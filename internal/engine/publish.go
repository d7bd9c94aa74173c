package engine

import (
	"context"
	"fmt"
	"io"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// outputCopy is what a forwarder has given to KeepCopy in the present batch.
type outputCopy struct {
	pending []byte
	// chunks holds the indexes of those that have been staged.
	chunks []int
}

func (s *step) KeepCopy(data []byte) error {
	s.copy.pending = append(s.copy.pending, data...)
	if len(s.copy.pending) < 4*keyed.ChunkSize { // which compresses to about one
		return nil
	}
	return s.stageCopy()
}

// KeepLease is for a forwarder that takes long to stage.
func (s *step) KeepLease() error { return s.pipeline.job.Host.EndBlocks() }

func (s *step) stageCopy() error {
	if len(s.copy.pending) == 0 {
		return nil
	}
	data := keyed.Compress(s.copy.pending)
	s.copy.pending = s.copy.pending[:0]
	return s.stageChunk(batch.Chunk{}, data, &s.copy.chunks)
}

// publisher finds a forwarder by name, and makes it the active one.
func publisher[Role any](p *Pipeline, name string) (role Role, err error) {
	for _, s := range p.steps {
		if role, plays := s.value.(Role); plays && s.node.Name == name {
			p.active = s
			return role, nil
		}
	}
	return role, fmt.Errorf("the forwarder %q has committed output to publish, but is no longer in the workflow; put it back for one run", name)
}

// Publish makes a committed output visible, and returns where it is.
func (p *Pipeline) Publish(ctx context.Context, staged batch.Staged) (delivery agent.Delivery, _ error) {
	forwarder, err := publisher[agent.Forwarder](p, staged.Agent)
	if err == nil {
		err = p.guard(func() (err error) {
			delivery, err = forwarder.Publish(ctx, staged.Staged)
			return p.active.blame(err)
		})
	}
	return delivery, err
}

// Restage makes a committed output again from its copy.
func (p *Pipeline) Restage(ctx context.Context, staged batch.Staged, content io.Reader) error {
	restager, err := publisher[agent.Restager](p, staged.Agent)
	if err != nil {
		return err
	}
	return p.guard(func() error { return p.active.blame(restager.Restage(ctx, staged.Staged, content)) })
}

// Discard removes what an attempt that lost has staged.
func (p *Pipeline) Discard(ctx context.Context, lost agent.Attempt) error {
	return always(p, func(f agent.Forwarder, _ *step) error { return f.Discard(ctx, lost) })
}
