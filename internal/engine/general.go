package engine

import (
	"errors"
	"iter"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// general lets the engine push records to an agent that pulls them. The agent runs
// as a coroutine, from one request for a record to the next.
type general struct {
	resume func() (struct{}, bool)
	stop   func()
	record *udr.Record // the next to hand over, or nil at the end
	err    error
}

func (s *step) startGeneral(a agent.General) error {
	g := new(general)
	g.resume, g.stop = iter.Pull(func(pause func(struct{}) bool) {
		ended := false
		g.err = a.Execute(s, func(yield func(*udr.Record) bool) {
			for !ended {
				ended = !pause(struct{}{}) || g.record == nil
				if ended || !yield(g.record) {
					return
				}
			}
		})
		if g.err == nil && !ended {
			g.err = errors.New("Execute returned before the end of its input")
		}
	})
	s.general, s.consumer = g, g
	return g.Consume(s, nil)
}

func (g *general) Consume(_ agent.Batch, r *udr.Record) error {
	g.record = r
	g.resume()
	return g.err
}

func (g *general) finish() error { return g.Consume(nil, nil) }

func (s *step) stopGeneral() {
	if g := s.general; g != nil {
		s.general, s.lane.active = nil, s
		// The batch has failed already if the agent is still running.
		_ = s.lane.guard(func() error { g.stop(); return nil })
	}
}
