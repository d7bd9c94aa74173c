package engine

import (
	"errors"
	"io"

	"github.com/weir/weir/pkg/agent"
)

// end ends a batch's lifecycle.
func (p *Pipeline) end(success bool) error {
	err := always(p, func(c agent.Cleaner, _ *step) error { return c.Cleanup() })
	if !p.plan.Realtime() || !p.open {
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

func is[Role any](value any) bool {
	_, plays := value.(Role)
	return plays
}
